# frozen_string_literal: true

module ParaRuby
  # One value from all the elements, in row-major order, or with `axis:` an array of one from each line along it.
  class NDArray
    # Integers add exactly, floats in float64 with compensation, and bools count the true ones.
    # @example
    #   ParaRuby.array([1, 2, 3]).sum { |x| x * x } # => 14
    #   ParaRuby.array([[1, 2], [3, 4]]).sum(axis: 0).to_a # => [4, 6]
    def sum(init = 0, axis: nil, &block)
      terms = numbers(:sum, block)
      return AxisReductions.new(terms, axis, :sum).sum(init) if axis
      return float_sum(terms, init) if Dtypes.float?(terms.dtype)

      integer_sum(terms, init)
    end

    # Integers multiply exactly, and floats in float64. Only the whole product has to fit.
    # @example
    #   ParaRuby.range(1..5).prod # => 120
    def prod(axis: nil, &block)
      values = numbers(:prod, block)
      values = values.cast(:int64) unless Dtypes.float?(values.dtype) || values.dtype == :uint64
      axis ? AxisReductions.new(values, axis, :prod).product : Factors.product(values)
    end

    # NaN for an empty array.
    # @example
    #   ParaRuby.array([1, 2, 6]).mean # => 3.0
    def mean(axis: nil, &block)
      terms = numbers(:mean, block)
      return AxisReductions.new(terms, axis, :mean).mean if axis
      return Float::NAN if terms.empty?

      (Dtypes.float?(terms.dtype) ? Statistics.total(terms, 0.0) : Native.sum(terms, Settings.context)).fdiv(terms.size)
    end

    # The mean is taken first, so an offset that all elements share costs no digits. NaN unless there are more than
    # `ddof` elements.
    # @example
    #   ParaRuby.array([1, 3, 5]).var # => 4.0
    def var(axis: nil, ddof: 1, &block) = dispersion(numbers(:var, block), axis, ddof, :var)

    # The square root of {#var}, even where that is too large or too small for a Float.
    # @example
    #   ParaRuby.array([1, 3, 5]).stddev # => 2.0
    def stddev(axis: nil, ddof: 1, &block) = dispersion(numbers(:stddev, block), axis, ddof, :stddev)

    # The number of elements: all of them, those equal to a value, or those for which the block is truthy.
    # @example
    #   ParaRuby.array([1, 2, 3]).count(&:odd?) # => 2
    def count(*value, axis: nil, &block)
      Arguments.value_or_block(value, block, :count)
      return axis ? AxisReductions.new(self, axis, :count).count : size if value.empty? && !block

      found = block ? map(dtype: :bool, &block) : matches(self, value.first)
      axis ? (found || map { false }).sum(axis:) : found&.sum || 0
    end

    # Ruby's left fold, for any block. It is regrouped, to run in parallel, where that is proved to give the same, or
    # where `check: false` vouches that the block is associative.
    # @example
    #   ParaRuby.array([12, 18]).reduce { |a, b| a.gcd(b) } # => 6
    #   ParaRuby.array([1, 2, 3]).inject(0) { |number, digit| number * 10 + digit } # => 123
    def reduce(*arguments, check: true, &block)
      raise ArgumentError, "reduce takes an operator or a block, not both" if block && arguments.size == 2

      block = operator_block(arguments.pop) if arguments.size == 2 || (arguments.size == 1 && !block)
      raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected 0..2)" if arguments.size > 1

      Fold.new(self, block, arguments, name: :reduce, check:).value
    end
    alias inject reduce

    private

    # The elements, or what the block gives for each.
    def numbers(name, block) = Arguments.numbers(block ? map(&block) : self, name)

    def float_sum(terms, init)
      return init + float_sum(terms, 0.0) unless init.is_a?(Float) || init.is_a?(Integer)

      terms.empty? ? init.to_f : Statistics.total(terms, init.to_f).to_f
    end

    def integer_sum(terms, init)
      return init if init.is_a?(Float) && terms.empty?

      sum = Symbolic.sum(terms) || (terms.empty? ? 0 : Native.sum(terms, Settings.context))
      total = init.is_a?(Float) && init.finite? ? (init.to_r + sum).to_f : init + sum
      return total if !total.is_a?(Integer) || Arguments::SIGNED.cover?(total)
      return total if terms.dtype == :uint64 && Arguments::INTEGERS.cover?(total)

      raise RangeError, "the sum #{total} does not fit in 64 bits"
    end

    def dispersion(values, axis, ddof, name)
      raise TypeError, "ddof: must be a number, not #{ddof.inspect}" unless ddof.is_a?(Integer) || ddof.is_a?(Float)
      return AxisReductions.new(values, axis, name).dispersion(ddof.to_f, name == :stddev) if axis
      return Float::NAN unless values.size > ddof && !values.empty?

      Statistics.dispersion(values, values.size - ddof.to_f, name == :stddev)
    end

    # Which elements equal the value, or nil if none can.
    def matches(array, value)
      return unless Dtypes.alike?(array.dtype, Dtypes.of(value))

      if value.is_a?(Array)
        members = array.unzip.zip(value).filter_map { |member, wanted| matches(member, wanted) }
        members.inject(:&) if members.size == value.size
      elsif !value.is_a?(Integer) || Arguments::INTEGERS.cover?(value) || Dtypes.float?(array.dtype)
        array.eq(value)
      end
    end

    def operator_block(name)
      return name.to_sym.to_proc if name.is_a?(Symbol) || name.is_a?(String)

      raise TypeError, "reduce needs a block or a Symbol, not #{name.inspect}"
    end
  end
end
