# frozen_string_literal: true

module ParaRuby
  # Running results. Like `reduce`, each is a left fold.
  class NDArray
    # The state after each element. Without an init, the first element is the first state.
    # @example
    #   ParaRuby.array([1, 3, 2]).scan { |most, x| [most, x].max }.to_a # => [1, 3, 3]
    def scan(*init, axis: nil, check: true, &block)
      Scans.along(self, axis, :scan) do |lines|
        Scans.inclusive(lines, Fold.new(lines, block, init, name: :scan, check:))
      end
    end

    # The state before each element, which for the first is `init`.
    # @example
    #   ParaRuby.array([1, 3, 2]).exclusive_scan(0, &:+).to_a # => [0, 1, 4]
    def exclusive_scan(init, axis: nil, check: true, &block)
      Scans.along(self, axis, :exclusive_scan) do |lines|
        Scans.exclusive(lines, Fold.new(lines, block, [init], name: :exclusive_scan, check:))
      end
    end

    # Like `scan`, but it starts afresh at each offset. The offsets ascend from 0 to the size.
    # @example
    #   ParaRuby.array([1, 2, 3, 4]).segmented_scan([0, 2, 4], &:+).to_a # => [1, 3, 3, 7]
    def segmented_scan(offsets, *init, check: true, &block)
      check_vector(self, :segmented_scan)
      segments = Segments.of(offsets, self, :segmented_scan)
      Scans.segmented(self, segments, Fold.new(self, block, init, name: :segmented_scan, check:))
    end

    # Integers add exactly, floats in float64, and bools count the true ones.
    # @example
    #   ParaRuby.array([1, 2, 3]).cumsum.to_a # => [1, 3, 6]
    def cumsum(axis: nil, &block)
      Scans.along(numbers(:cumsum, block), axis, :cumsum) { |lines| Scans.sums(lines) }
    end

    # Each element minus the one before it, so there is one fewer. Integers give :int64.
    # @example
    #   ParaRuby.array([1, 4, 9]).diff.to_a # => [3, 5]
    def diff(axis: nil)
      raise TypeError, "diff needs numbers, not #{dtype.inspect}" if dtype.is_a?(Array) || dtype == :bool

      axis = Arguments.line_axis(axis, shape, :diff)
      whole = Array.new(axis) { 0.. }
      length = shape.fetch(axis)
      later, earlier = self[*whole, [length, 1].min..], self[*whole, 0...[length - 1, 0].max]
      Blocks.map(Scans.subtraction(dtype), [later, earlier], later.shape, name: :diff)
    end
  end
end
