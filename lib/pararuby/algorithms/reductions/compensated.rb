# frozen_string_literal: true

module ParaRuby
  # Arithmetic on compensated sums, written so that blocks and plain Ruby run the one definition. Such a sum has three
  # parts: the rounded sum, the sum of its rounding errors, and the sum of the magnitudes times SHRINK.
  module Compensated
    SHRINK = 2.0**-64
    # The errors are added with rounding too. That can show only if the terms cancel to below 2**-36 of their size.
    LEAST_TOTAL = 2.0**-36 / SHRINK
    # A sum of squares outside these bounds may have overflowed or underflowed. RESCALE brings the elements of one
    # that is too small well within them, and its inverse those of one that is too large.
    LEAST_SQUARES = 2.0**-900
    MOST_SQUARES = 2.0**900
    RESCALE = 2.0**700
    # The product of two numbers of this many bits is exact.
    HALF_BITS = 26

    class << self
      # Whether it is as good as any order of adding would give, and then the total.
      def finish(parts, init, least_total)
        total = parts[0].finite? ? [parts[0], init, parts[1]].sum : parts[0] + init
        magnitude = parts[2] + init.abs * SHRINK
        sure = if magnitude.finite?
                 total.finite? && total.abs >= magnitude * least_total
               else
                 magnitude.nan? || !total.nan?
               end
        [sure, total]
      end

      # The mean as a Float and what that leaves over, by Dekker's exact product. If the sum has overflowed it is zero,
      # so that the squares overflow too.
      def center(parts, count)
        sum, error, magnitude = parts
        mean = (sum + error) / count
        spread = mean * ((2 << HALF_BITS) + 1)
        high = spread - (spread - mean)
        low = mean - high
        many = (count >> HALF_BITS) << HALF_BITS
        few = count - many
        rest = (sum - high * many - high * few - low * many - low * few + error) / count
        return [mean, rest] if rest.finite?

        [magnitude.finite? ? 0.0 : Float::NAN, 0.0]
      end

      # x - (mean + rest), with all the digits of a 64-bit Integer.
      def deviation(x, mean, rest)
        return x - mean - rest unless x.is_a?(Integer)

        high, low = (x >> 11).to_f * 2048.0, (x & 2047).to_f
        rounded = high + low
        (rounded - mean) + (high - rounded + low) - rest
      end

      # It never underflows to zero, so a sum of these is zero only if the elements are all equal.
      def square(x, mean, rest)
        distance = deviation(x, mean, rest)
        distance * distance + (distance.zero? ? 0.0 : Float::MIN)
      end

      def in_range?(squares) = !(squares > MOST_SQUARES || (squares > 0.0 && squares < LEAST_SQUARES))

      # The variance, or its root, from the squares of elements that were multiplied by `scale`.
      def dispersion(squares, divisor, scale, root)
        root ? Math.sqrt(squares / divisor) / scale : squares / divisor / scale / scale
      end
    end
  end
end
