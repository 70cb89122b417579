# frozen_string_literal: true

module ParaRuby
  # Counts as NumPy's histogram makes them: each bin has its lower edge, the last has its upper edge too, and NaN and
  # what lies outside are left out.
  module Histogram
    # Adding this rounds a Float of either sign to a whole number, unless it is huge. One that is not negative is then
    # the sum's low bits, and any other Float changes high ones too.
    WHOLE = 1.5 * 2.0**52
    WHOLE_BITS = 0x4338 << 48
    # Many times the relative error of an edge, or of a value's place among the edges.
    ROUNDING = 2.0**-46

    class << self
      def counts(array, bins, range)
        raise TypeError, "histogram needs numbers, not #{array.dtype.inspect}" unless Dtypes.alike?(array.dtype, :int64)
        return between(array, edges(bins, range)) if bins.is_a?(Array) || bins.is_a?(NDArray)
        raise ArgumentError, "histogram needs at least one bin" if Keys.size(bins, "the number of bins").zero?

        evenly(array, bins, range ? limits(range) : limits_of(array))
      end

      private

      # The lowest edge, the highest, and whether that is left out.
      def limits(range)
        low, high = range.is_a?(Range) ? [range.begin, range.end] : range
        unless (range.is_a?(Range) || (range in [_, _])) && [low, high].all? { |x| x.is_a?(Numeric) && x.real? }
          raise TypeError, "range: must be a Range or a pair of numbers, not #{range.inspect}"
        end

        check_limits(low, high, "range: #{range.inspect}")
        [low, high, range.is_a?(Range) && range.exclude_end?]
      end

      def limits_of(values)
        low, high = values.empty? ? [0, 1] : values.minmax
        check_limits(low, high, "the elements' range, #{low}..#{high},")
        [low, high, false]
      rescue Site::Fault
        [0, 1, false] # the counts raise it again, when they are needed
      end

      def check_limits(low, high, what)
        raise ArgumentError, "#{what} is not finite" unless low.to_f.finite? && high.to_f.finite?
        raise ArgumentError, "#{what} runs backwards" if low > high
      end

      def evenly(array, bins, limits)
        low, high, exclude_end = limits
        array, low, high = within_floats(array, low, high)
        low, high = low - 0.5, high + 0.5 if low == high
        block = even_bins(bins, low, high, exclude_end ? high.prev_float : high)
        Keys.count(Blocks.map(block, [array], array.shape, name: :histogram), bins)
      end

      # The elements and the limits, halved if the width would overflow, or shifted if only then Floats can hold each
      # Integer between the limits.
      def within_floats(array, low, high)
        first, last = low.to_f, high.to_f
        if (last - first).infinite?
          [Blocks.map(->(x) { x.abs < 1 ? x.to_f : x.to_f / 2 }, [array], array.shape), first / 2, last / 2]
        elsif Dtypes.long?(array.dtype) && ((last - first)..[first.abs, last.abs].max).cover?(IntegerMatmul::EXACT_IN_FLOATS)
          rest = (low.to_r - first.to_r).to_f
          shifted = Blocks.map(->(x) { Compensated.deviation(x, first, rest) }, [array], array.shape)
          [shifted, 0.0, (high.to_r - low.to_r).to_f]
        else
          [array, first, last]
        end
      end

      # Most values are clearly nearest to one bin's middle. Only the rest, which rounding could have moved past an
      # edge, are compared with the edges.
      def even_bins(bins, low, high, greatest)
        step, scale = (high - low) / bins, bins / (high - low)
        unless low + step > low && high - step < high && scale.finite?
          raise ArgumentError, "#{low}..#{high} is too narrow for #{bins} bins"
        end

        middle, clear = low + step / 2, 0.5 - ([low.abs, high.abs].max * scale + bins) * ROUNDING
        exact = exact_bins(bins - 1.0, low, greatest, step, scale)
        lambda do |element|
          x = element.to_f
          place = (x - middle) * scale
          bin = place + WHOLE
          bin = exact.call(x) + WHOLE unless (place - (bin - WHOLE)).abs < clear
          Native.float_bits(bin) ^ WHOLE_BITS
        end
      end

      # The nearest edge is the bin's lower or its upper one, and comparing with it decides which, exactly.
      def exact_bins(last, low, greatest, step, scale)
        lambda do |x|
          bin = (x - low) * scale + WHOLE - WHOLE
          bin = last if bin > last
          bin -= 1.0 if x < bin * step + low
          (x >= low) & (x <= greatest) ? bin : -1.0
        end
      end

      def edges(bins, range)
        raise ArgumentError, "histogram takes edges or range:, not both" if range

        edges = Arguments.array(bins)
        return edges if edges.ndim == 1 && edges.size > 1 && Dtypes.alike?(edges.dtype, :int64) && ascending?(edges)

        raise ArgumentError, "the edges of histogram must be two or more numbers that ascend"
      end

      def ascending?(edges) = (edges[1..] >= edges[0...-1]).all?

      def between(array, edges)
        place = lambda do |x|
          next -1 unless x >= edges[0] && x <= edges[-1]

          Sorted.first_false(1, edges.size - 2) { |edge| edges[edge] <= x } - 1
        end
        Keys.count(Blocks.map(place, [array], array.shape, name: :histogram), edges.size - 1)
      end
    end
  end
end
