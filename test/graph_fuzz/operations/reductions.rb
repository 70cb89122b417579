# frozen_string_literal: true

module GraphFuzz
  # The reductions and scans that take no combining block.
  module Operations
    operation :sum, of: :scalar, errors: :lazy, weight: 4 do |a|
      axis, keyword = axis_of(a, optional: true)
      need exact_sum?(a.numbers) if a.is?(:float)
      dtype = a.is?(:float) ? statistic_dtype(a, axis) : total_dtype(a)
      let "#{a}.sum#{call(keyword)}", a.across(axis, dtype) { |line| Dtypes.cast(addends(line).sum, dtype) }
    end

    # Large terms that cancel leave little of a sum that is not compensated.
    operation :compensated_sum, of: :number do |a|
      large = data(:float64, a.shape, "[1e12, -1e12, 0.0].sample(random: r)")
      terms = binary(binary(cast(a, :float64), "*", 0.1), "+", large)
      axis, keyword = axis_of(a, optional: true)
      let "#{terms}.sum#{call(keyword)}", terms.across(axis, :float64) { compensated_sum(_1) }
    end

    operation :prod, of: :number do |a|
      axis, keyword = axis_of(a, optional: true)
      dtype = choose(:int64, :float64)
      factors = dtype == :int64 ? "2 : (x > 0 ? 1 : -1)" : "0.5 : (x > 0 ? 1.0 : -1.0)"
      a = map(a, "x == k ? #{factors}", dtype)
      need a.elements.count(0.5) < 1000
      let "#{a}.prod#{call(keyword)}", a.across(axis, dtype) { |line| Dtypes.cast(line.inject(1, :*), dtype) }
    end

    operation :mean, of: :number, errors: :lazy do |a|
      axis, keyword = axis_of(a, optional: true)
      exact = exact_sum?(a.numbers)
      need exact || a.is?(:integer)
      dtype = statistic_dtype(a, axis)
      mean = ->(line) { line.sum.to_f./(line.size).then { exact ? Dtypes.cast(_1, dtype) : near(_1) } }
      let "#{a}.mean#{call(keyword)}", a.across(axis, dtype, &mean)
    end

    operation :variance, of: :number, errors: :strict do |a|
      axis, keyword = axis_of(a, optional: true)
      name, ddof = choose("var", "stddev"), pick(0, 1)
      need a.numbers.all?(&:finite?) && a.shape.all? { _1 > 1 }
      dtype = statistic_dtype(a, axis)
      spread = ->(line) { near(variance(line, ddof)**(name == "var" ? 1 : 0.5), dtype:) }
      let "#{a}.#{name}#{call(keyword, "ddof: #{ddof}")}", a.across(axis, dtype, &spread)
    end

    operation :extreme, of: :ordered, errors: :lazy, weight: 4 do |a|
      axis, keyword = axis_of(a, optional: true)
      best, arg = choose("min", "max"), choose("", "arg")
      source = "#{a}.#{arg}#{best}#{call(keyword)}"
      next let(source, Tensor.value(nil)) if axis ? a.shape[axis].zero? : a.empty?
      next let(source, a.across(axis, a.dtype) { extreme(_1, best) }) if arg.empty?

      let source, a.across(axis, :int64) { ranking(_1, best).first }
    end

    operation :minmax, of: :ordered, errors: :lazy, weight: 0.5 do |a|
      let "#{a}.minmax", a.across(nil, nil) { |line| %w[min max].map { extreme(line, _1) } }
    end

    operation :minmax_along, of: :ordered, rank: 2..3, weight: 0.5 do |a|
      axis, keyword = axis_of(a)
      need a.shape[axis].positive?
      member = choose(0, 1)
      let "#{a}.minmax(#{keyword})[#{member}]", a.across(axis, a.dtype) { extreme(_1, %w[min max][member]) }
    end

    operation :count, errors: :lazy, weight: 0.5 do |a|
      code, truths = predicate(a)
      let "#{a}.count #{code}", truths.across(nil, nil) { _1.count(true) }
    end

    # These stop at the deciding element, so that later ones cannot raise.
    operation :search, errors: :lazy do |a|
      code, truths = predicate(a)
      name = choose("any?", "all?", "none?", "find_index")
      stop = truths.elements.index { _1 != (name == "all?") } || truths.size
      met = truths.elements[0..stop]
      let "#{a}.#{name} #{code}", Tensor.value(Failure.among(met) || met.send(name, &:itself))
    end

    operation :search_along do |a|
      axis, keyword = axis_of(a, optional: false)
      code, truths = predicate(a)
      name = choose("any?", "all?", "none?", "count")
      let "#{a}.#{name}(#{keyword}) #{code}",
          truths.across(axis, name == "count" ? :int64 : :bool) { _1.send(name, &:itself) }
    end

    operation :cumsum, of: :scalar, errors: :strict, weight: 3 do |a|
      axis, keyword = axis_of(a)
      need exact_sum?(a.numbers) if a.is?(:float)
      sums = a.along(axis || 0, nil) do |line|
        total = nil
        addends(line).map { total = total ? total + _1 : _1 }
      end
      sums = sums.cast(total_dtype(a))
      let "#{a}.cumsum#{call(keyword)}", sums.failure ? Tensor.raising(RangeError) : sums
    end

    operation :diff, of: :number, errors: :lazy do |a|
      axis, keyword = axis_of(a)
      dtype = Dtypes.yielded(a.dtype)
      differences = a.along(axis || 0, dtype, [a.shape[axis || 0] - 1, 0].max) do |line|
        line.each_cons(2).map { |pair| Failure.unless_failed(pair) { Dtypes.cast(pair[1] - pair[0], dtype) } }
      end
      let "#{a}.diff#{call(keyword)}", differences
    end
  end

  # What the sums share.
  class Writer
    private

    def addends(line) = line.map { [false, true].index(_1) || _1 }
    # An array of results from float32 is float32, and one result is a Float.
    def statistic_dtype(tensor, axis) = tensor.dtype == :float32 && axis && tensor.rank > 1 ? :float32 : :float64

    def total_dtype(tensor) = tensor.is?(:float) || tensor.dtype == :uint64 ? tensor.dtype : :int64

    def variance(numbers, ddof)
      exact = numbers.map(&:to_r)
      mean = exact.sum / exact.size
      (exact.sum { (_1 - mean)**2 } / (exact.size - ddof)).to_f
    end
  end
end
