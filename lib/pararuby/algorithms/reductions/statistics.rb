# frozen_string_literal: true

module ParaRuby
  # Sums and variances of all the elements of an array, which is not empty. Each takes more passes only if the first
  # result shows that terms cancelled, or that something overflowed or underflowed.
  module Statistics
    # A whole number of up to this many bits fits in an Integer of a block.
    DIGIT_BITS = 62

    class << self
      # The sum of `init` and an array of floats, as a Float, or as a Rational if it had to be worked out exactly.
      def total(array, init)
        parts = Native.compensated_sum(array, Settings.context)
        sure, total = Compensated.finish(parts, init, Compensated::LEAST_TOTAL)
        return total if sure
        return exact_total(array, init.to_r, parts[2]) if parts[2].finite? && init.finite?

        init + sum_of(array) { |x| x.finite? ? 0.0 : x }
      end

      def dispersion(array, divisor, root)
        squares = squares(array)
        return Compensated.dispersion(squares, divisor, 1.0, root) if Compensated.in_range?(squares)

        scale = squares < 1.0 ? Compensated::RESCALE : 1.0 / Compensated::RESCALE
        Compensated.dispersion(squares(map(array) { |x| x * scale }), divisor, scale, root)
      end

      # The elements as :float64, unless that would lose digits. A cast that was read twice would be kept, so each pass
      # asks for its own.
      def widened(array) = Dtypes.long?(array.dtype) ? array : array.cast(:float64)

      private

      def squares(array)
        mean, rest = Compensated.center(Native.compensated_sum(array, Settings.context), array.size)
        sum_of(widened(array)) { |x| Compensated.square(x, mean, rest) }.to_f
      end

      # Each round adds the leading digits of what is left as Integers, until the rest is too small to cancel the total.
      def exact_total(array, total, magnitude)
        done = Float::INFINITY
        loop do
          unit = Math.ldexp(1.0 / Compensated::SHRINK, Math.frexp(magnitude).last + 1 - DIGIT_BITS)
          total += sum_of(remainders(array, done)) { |x| (x / unit).to_i } * unit.to_r
          sum, error, magnitude = Native.compensated_sum(remainders(array, done = unit), Settings.context)
          next unless (sum + error).finite?

          result = total + sum.to_r + error.to_r
          return result if result.abs >= magnitude * Compensated::LEAST_TOTAL
        end
      end

      def remainders(array, unit)
        map(widened(array)) do |x|
          next x if x.abs < unit

          (x / unit).abs < 1 << DIGIT_BITS ? x - (x / unit).to_i * unit : 0.0
        end
      end

      def sum_of(array, &) = Native.sum(map(array, &), Settings.context)

      def map(array, &block) = Blocks.map(block, [array], array.shape)
    end
  end
end
