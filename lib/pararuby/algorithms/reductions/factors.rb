# frozen_string_literal: true

module ParaRuby
  # Ways to multiply in any grouping, in which no partial product overflows or underflows. In each, `split` makes a pair
  # of an element, `times` multiplies two pairs, and `join` gives the product that a pair stands for.
  module Factors
    class << self
      def for(dtype)
        return Floats if Dtypes.float?(dtype)

        dtype == :uint64 ? Unsigned : Signed
      end

      # Of all the elements, which are floats, :int64 or :uint64. Integers show when they overflow, so they first try
      # without pairs.
      def product(array)
        array.dtype == :int64 ? array.reduce(check: false) { |a, b| a * b } || 1 : in_pairs(array)
      rescue RangeError
        array.dtype == :int64 ? in_pairs(array) : raise
      end

      private

      def in_pairs(array)
        factors = Factors.for(array.dtype)
        pairs = Blocks.map(->(x) { factors.split(x) }, [array], array.shape, dtype: factors.dtype, name: :prod)
        factors.join(*pairs.reduce(check: false) { |a, b| factors.times(a, b) } || factors.split(1))
      end
    end

    # A Float within a factor of STEP from 1, and a number of such steps. Scaling by a power of two changes no digit.
    module Floats
      STEP = 2.0**500
      # With more steps than this, every product is zero or infinite.
      MOST_STEPS = 4

      class << self
        def dtype = %i[float64 int64]

        def split(x) = scaled(x.to_f, 0)

        def times(a, b) = scaled(a[0] * b[0], a[1] + b[1])

        def join(value, steps)
          steps.abs.clamp(0, MOST_STEPS).times { value *= steps.positive? ? STEP : 1.0 / STEP }
          value
        end

        private

        def scaled(value, steps)
          size = value.abs
          return [value, steps] if (size <= STEP) & (size >= 1.0 / STEP)

          count = size > 1.0 ? 1 : -1
          factor = size > 1.0 ? 1.0 / STEP : STEP
          value *= factor
          value.abs > STEP || value.abs < 1.0 / STEP ? [value * factor, steps + 2 * count] : [value, steps + count]
        end
      end
    end

    # The low 64 bits, and a Float estimate that shows whether they are the whole product.
    module Unsigned
      WORD = (1 << 64) - 1

      extend self # rubocop:disable Style/ModuleFunction -- Signed shares these methods

      def dtype = %i[uint64 float64]

      def split(x) = [x & WORD, x.to_f]

      def times(a, b) = [(a[0] * b[0]) & WORD, a[1] * b[1]]

      # The estimate is NaN if it overflowed and then met a zero.
      def join(product, estimate)
        raise RangeError, "the product does not fit in 64 bits" if (product.to_f - estimate).abs > 1 << 62

        product
      end
    end

    # The same, with the bits read as two's complement.
    module Signed
      SIGN = -(1 << 63)

      extend Unsigned

      def self.join(bits, estimate) = Unsigned.join((bits & ~SIGN) + (bits >> 63) * SIGN, estimate)
    end
  end
end
