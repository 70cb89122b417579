# frozen_string_literal: true

module ParaRuby
  # Statistics of one line of floats, for blocks to call. They go along it in order, as Ruby would, and nothing
  # overflows on the way. AxisReductions falls back on them where its own result is in doubt.
  class Serial
    def initialize(array, axis)
      @values = array.flatten
      @length = array.shape.fetch(axis)
      @stride = Arguments.strides(array.shape).fetch(axis)
    end

    # The sum of `init` and the line, over `divisor`.
    def quotient(line, init, divisor)
      total = sum(line, init) { |x| x }
      return total / divisor if total.finite?

      sum(line, init * Compensated::SHRINK) { |x| x * Compensated::SHRINK } / divisor / Compensated::SHRINK
    end

    def dispersion(line, divisor, root)
      large = (0...@length).any? { |k| at(line, k).abs > 1.0 }
      scale = large ? 1.0 / Compensated::RESCALE : Compensated::RESCALE
      mean = sum(line, 0.0) { |x| x * scale } / @length
      rest = sum(line, 0.0) { |x| x * scale - mean } / @length
      Compensated.dispersion(sum(line, 0.0) { |x| Compensated.square(x * scale, mean, rest) }, divisor, scale, root)
    end

    private

    def at(line, k) = @values[(line / @stride * @length + k) * @stride + line % @stride].to_f

    def sum(line, init) = (0...@length).sum(init) { |k| yield at(line, k) }
  end
end
