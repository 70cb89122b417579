# frozen_string_literal: true

module ParaRuby
  # Parts and rearrangements of an array. None copies anything.
  class NDArray
    # @!method [](*indices)
    #   Each index is a number, a range or a range with a step. Axes left over are taken whole, and a number for every
    #   axis gives the element itself. An array of integers gathers, and one of bools is a mask.
    #   @example
    #     matrix = ParaRuby.array([[1, 2, 3], [4, 5, 6]])
    #     matrix[1, -1] # => 6
    #     matrix[0.., 1].to_a # => [2, 5]
    #     matrix[matrix > 4].to_a # => [5, 6]

    # The axes in that order, or by default reversed.
    # @example
    #   ParaRuby.array([[1, 2], [3, 4]]).transpose.to_a # => [[1, 3], [2, 4]]
    def transpose(*axes)
      lengths = shape
      axes = axes.first if axes.size == 1 && axes.first.is_a?(Array)
      order = axes.empty? ? lengths.each_index.to_a.reverse : axes.map { |axis| Arguments.axis(axis, lengths) }
      unless order.sort == lengths.each_index.to_a
        raise ShapeError, "transpose needs each axis of shape #{lengths} once, not #{axes}"
      end

      strides = Arguments.strides(lengths)
      Native.view(self, order.map { lengths.fetch(_1) }, 0, order.map { strides.fetch(_1) })
    end

    # The first row, or nil; with a count, an array of at most that many rows.
    # @example
    #   ParaRuby.range(5).first(2).to_a # => [0, 1]
    def first(count = nil)
      found = Symbolic.first(self, count || 1) if count.nil? || (count.is_a?(Integer) && !count.negative?)
      return count ? found : found.first if found
      return Symbolic.unless_failing(self, self) { self[0...row_count(count)] } if count

      self[0] unless rows.zero?
    end

    # The last row, or nil; with a count, an array of at most that many rows.
    # @example
    #   ParaRuby.range(5).last # => 4
    def last(count = nil)
      return self[(rows - row_count(count))..] if count

      self[-1] unless rows.zero?
    end

    # The rows in the opposite order.
    # @example
    #   ParaRuby.range(3).reverse.to_a # => [2, 1, 0]
    def reverse = rows.zero? ? dup : self[(-1..0).step(-1)]

    # The same elements in another shape. One length may be -1, for whatever is left.
    # @example
    #   ParaRuby.range(6).reshape(2, -1).to_a # => [[0, 1, 2], [3, 4, 5]]
    def reshape(*lengths)
      lengths = lengths.first if lengths.size == 1 && lengths.first.is_a?(Array)
      raise ShapeError, "only one length of #{lengths} can be -1" if lengths.count(-1) > 1

      known = Arguments.shape([lengths - [-1]]).inject(1, :*)
      if lengths.include?(-1) && (known.zero? || size % known != 0)
        raise ShapeError, "cannot reshape #{shape} to #{lengths}: no single length fits in place of -1"
      end

      Native.reshape(self, lengths.map { |length| length == -1 ? size / known : length })
    end

    # The same elements along one axis.
    # @example
    #   ParaRuby.array([[1, 2], [3, 4]]).flatten.to_a # => [1, 2, 3, 4]
    def flatten = symbolic? ? dup : Native.reshape(self, [size])

    private

    def rows = shape.first || raise(ShapeError, "an array of shape [] has no rows")

    def row_count(count)
      raise TypeError, "a count is an Integer, not #{count.inspect}" unless count.is_a?(Integer)
      raise ArgumentError, "negative array size" if count.negative?

      [count, rows].min
    end
  end
end
