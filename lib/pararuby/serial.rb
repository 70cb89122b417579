# frozen_string_literal: true

module ParaRuby
  # Statistics of one line of floats, for blocks to call. They go along it in order, as Ruby would, and nothing
  # overflows on the way. Lines falls back on them where its own result is in doubt.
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
      total, error = parts(line, 0.0) { |x| x * scale }
      mean, rest = Compensated.center([total, error, 0.0], @length)
      Compensated.dispersion(sum(line, 0.0) { |x| Compensated.square(x * scale, mean, rest) }, divisor, scale, root)
    end

    private

    def at(line, k) = @values[(line / @stride * @length + k) * @stride + line % @stride].to_f

    def sum(line, init, &)
      total, error = parts(line, init, &)
      Compensated.round(total, error)
    end

    def parts(line, total)
      error = 0.0
      @length.times { |k| total, error = Compensated.add(total, error, yield(at(line, k))) }
      [total, error]
    end
  end
end
