# frozen_string_literal: true

require_relative "tensor"

module GraphFuzz
  # Sums and orders as the manual defines them. Every tolerance that the fuzzer allows is named here.
  module Arithmetic
    # The bound of a compensated sum has one part for its result and one for the magnitudes of its terms.
    SUM_TOLERANCE = 2.0**-51
    TERM_TOLERANCE = 2.0**-100
    # Relative, for what takes many roundings: a product, a variance, a moving average.
    ROUNDING_TOLERANCES = { float64: 1e-12, float32: 2.0**-23 }.freeze

    module_function

    def nan?(value) = value.is_a?(Float) && value.nan?

    # The least power of two that makes all these finite numbers whole.
    def denominator(numbers) = numbers.uniq.map { _1.to_r.denominator }.max || 1

    # Whether Floats add these with no rounding in any order.
    def exact_sum?(numbers)
      finite = numbers.select(&:finite?)
      finite.sum(&:abs) * denominator(finite).to_f < 2**53
    end

    def compensated_sum(floats)
      return floats.reject(&:finite?).sum unless floats.all?(&:finite?)

      total = floats.sum(&:to_r).to_f
      Near.new(total, total.abs * SUM_TOLERANCE + floats.size * floats.sum(&:abs) * TERM_TOLERANCE)
    end

    def near(value, scale = value.abs, dtype: :float64)
      value.finite? ? Near.new(value, scale * ROUNDING_TOLERANCES.fetch(dtype)) : value
    end

    # Keys compare with <=>. The zeros tie, and NaN comes last, or with `nan: -1` first.
    def key(value, sign: 1, nan: 1)
      return value.flat_map { key(_1, sign:, nan:) } if value.is_a?(Array)

      nan?(value) ? [nan, 0] : [0, value * sign + 0]
    end

    # The positions of the values, as a stable sort leaves them.
    def order(values, **direction)
      values.each_index.group_by { key(values[_1], **direction) }.sort_by(&:first).flat_map(&:last)
    end

    # The same with the best first, for "min" or "max".
    def ranking(values, best) = order(values, sign: best == "max" ? -1 : 1, nan: -1)

    def extreme(values, best) = values[ranking(values, best).first || 0]
    def sorted(values) = order(values).map { values[_1] }

    # The positions of each group of equal values. Each NaN is a group of its own.
    def groups(values) = values.each_index.group_by { |i| [values[i]].flatten.map { nan?(_1) ? [i] : _1 } }.values
  end
end
