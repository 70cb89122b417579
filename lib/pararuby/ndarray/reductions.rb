# frozen_string_literal: true

module ParaRuby
  # One value from all the elements, in row-major order, or with `axis:` an array of one from each line along it.
  class NDArray
    # Integers add exactly, floats pairwise in float64, and bools count the true ones.
    def sum(init = 0, axis: nil, &block)
      return map(&block).sum(init, axis:) if block
      return Lines.new(self, axis, :sum).sum.then { |sums| init.eql?(0) ? sums : init + sums } if axis

      total = init + exact_sum(:sum)
      return total if !total.is_a?(Integer) || Arguments::SIGNED.cover?(total)
      return total if dtype == :uint64 && Arguments::INTEGERS.cover?(total)

      raise RangeError, "the sum #{total} does not fit in 64 bits"
    end

    # Integers multiply exactly, and floats in float64.
    def prod(axis: nil)
      Arguments.numbers(self, :prod)
      factors = cast(Dtypes.float?(dtype) ? :float64 : :int64)
      axis ? Lines.new(factors, axis, :prod).product : product_of(factors)
    end

    # NaN for an empty array.
    def mean(axis: nil) = axis ? Lines.new(floats(:mean), axis, :mean).mean : exact_sum(:mean).fdiv(size)

    # The mean is taken first, so an offset that all elements share costs no digits. NaN unless there are more than
    # `ddof` elements.
    def var(axis: nil, ddof: 1) = variance(axis, ddof, :var)

    # The square root of {#var}.
    def stddev(axis: nil, ddof: 1)
      variance = variance(axis, ddof, :stddev)
      variance.is_a?(NDArray) ? variance.map { |x| Math.sqrt(x) } : Math.sqrt(variance)
    end

    # The number of elements: all of them, those equal to a value, or those for which the block is truthy.
    def count(*value, &block)
      Arguments.at_most_one(value)
      return matches(self, value.first)&.sum || 0 unless value.empty?
      return size unless block

      map(dtype: :bool, &block).sum
    end

    # Ruby's left fold, for any block. It is regrouped, to run in parallel, where that is proved to give the same, or
    # where `check: false` vouches that the block is associative.
    def reduce(*arguments, check: true, &block)
      block = operator_block(arguments.pop) if arguments.size == 2 || (arguments.size == 1 && !block)
      raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected 0..2)" if arguments.size > 1

      Fold.new(self, block, arguments, name: :reduce, check:).value
    end
    alias inject reduce

    private

    def exact_sum(name)
      type = Arguments.numbers(self, name).dtype
      return Dtypes.float?(type) ? 0.0 : 0 if empty?

      Native.sum(self, Settings.context)
    end

    def product_of(factors)
      factors.reduce(check: false) { |a, b| a * b } || (factors.dtype == :int64 ? 1 : 1.0)
    rescue RangeError
      factors.count(0).zero? ? raise : 0
    end

    def floats(name) = Arguments.numbers(self, name).cast(:float64)

    def variance(axis, ddof, name)
      raise TypeError, "ddof: must be a number, not #{ddof.inspect}" unless ddof.is_a?(Integer) || ddof.is_a?(Float)

      values = floats(name)
      return Lines.new(values, axis, name).variance(ddof.to_f) if axis
      return Float::NAN unless size > ddof && !empty?

      center = values.mean
      # A cast that was read twice would be kept, so the second pass has its own.
      floats(name).sum { |x| (x - center)**2 } / (size - ddof.to_f)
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
