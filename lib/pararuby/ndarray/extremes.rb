# frozen_string_literal: true

module ParaRuby
  # The least and the greatest, and where they are. The first of ties wins, NaN beats every number, and tuples compare
  # as Arrays do. With nothing to choose from they give nil. With a count they give an array of that many, best first.
  class NDArray
    # The least element, or nil if there is none. With a count, an array of that many, least first.
    # @example
    #   ParaRuby.array([3, 1, 2]).min # => 1
    #   ParaRuby.array([3, 1, 2]).min(2).to_a # => [1, 2]
    def min(count = nil, axis: nil, &block) = extreme(:min, count, axis, block)

    # The greatest element, or nil if there is none. With a count, an array of that many, greatest first.
    # @example
    #   ParaRuby.array([3, 1, 2]).max # => 3
    #   ParaRuby.array([[1, 4], [3, 2]]).max(axis: 0).to_a # => [3, 4]
    def max(count = nil, axis: nil, &block) = extreme(:max, count, axis, block)

    # The position of what {#min} gives.
    # @example
    #   ParaRuby.array([3, 1, 2]).argmin # => 1
    def argmin(count = nil, axis: nil, &block) = place_of_extreme(:min, count, axis, block)

    # The position of what {#max} gives.
    # @example
    #   ParaRuby.array([3, 1, 2]).argmax(2).to_a # => [0, 2]
    def argmax(count = nil, axis: nil, &block) = place_of_extreme(:max, count, axis, block)

    # {#min} and {#max}, in one pass unless there is an axis.
    # @example
    #   ParaRuby.array([3, 1, 2]).minmax # => [1, 3]
    def minmax(axis: nil, &block)
      check_comparable(:minmax, block)
      return [min(axis:), max(axis:)] if axis || dtype.is_a?(Array) || dtype == :uint64 || empty?

      zip(self).reduce(check: false) { |(low, high), (least, most)| [[low, least].min, [high, most].max] }
    end

    private

    def extreme(name, count, axis, block)
      check_comparable(name, block)
      return best(count, axis, name) if count
      return AxisReductions.new(self, axis, name).extreme(name) if axis

      found = Symbolic.extreme(self, name)
      return found if found || empty?

      name == :min ? Native.min(self, Settings.context) : Native.max(self, Settings.context)
    end

    # A position is a last member of each element, which decides ties. For the greatest it is negated.
    def place_of_extreme(name, count, axis, block)
      check_comparable(:"arg#{name}", block)
      return best(count, axis, :"arg#{name}") if count
      return AxisReductions.new(self, axis, :"arg#{name}").place_of_extreme(name) if axis

      Native.zip([self, Native.sequence(size, 0, name == :min ? 1 : -1)]).public_send(name)&.last&.abs
    end

    def check_comparable(name, block)
      raise ArgumentError, "#{name} takes no block; write map { }.#{name}, or reduce" if block

      check_order(self, name)
    end
  end
end
