# frozen_string_literal: true

require_relative "../fold_grammar"

module GraphFuzz
  # Everything that takes a combining block. Each is Ruby's left fold, whatever the block.
  module Operations
    operation :reduce, errors: :strict, weight: 3 do |a|
      a, code, dtype, init = fold(a, init: choose(true, true, false))
      let "#{a}.#{choose("reduce", "inject")}#{call(*init.map { literal(_1) })} #{code}",
          a.empty? ? Tensor.value(init.first) : folded(dtype) { Tensor.value(a.elements.inject(*init, &code)) }
    end

    operation :scan, errors: :strict, weight: 3 do |a|
      axis, keyword = axis_of(a)
      a, code, dtype, init = fold(a, init: choose(true, false))
      let "#{a}.scan#{call(*init.map { literal(_1) }, keyword)} #{code}",
          folded(dtype) { a.along(axis || 0, nil) { |line| states(init + line, code).drop(init.size) } }
    end

    operation :exclusive_scan, weight: 1.5 do |a|
      axis, keyword = axis_of(a)
      a, code, dtype, init = fold(a, init: true)
      let "#{a}.exclusive_scan#{call(literal(init.first), keyword)} #{code}",
          folded(dtype) { a.along(axis || 0, nil) { |line| states((init + line)[0...-1], code) } }
    end

    operation :segmented_scan, errors: :strict, weight: 1.5 do |a|
      offsets, ranges = segments(a.size)
      a, code, dtype = fold(vector(a), init: false)
      let "#{a}.segmented_scan(#{offsets}) #{code}",
          folded(dtype) { Tensor.vector(nil, ranges.flat_map { states(a.elements[_1], code) }) }
    end

    operation :segmented_reduce, errors: :strict, weight: 2 do |a|
      offsets, ranges = segments(a.size)
      a, code, dtype, init = fold(vector(a), init: true)
      let "#{a}.segmented_reduce(#{offsets}, #{literal(init.first)}) #{code}",
          folded(dtype) { Tensor.vector(nil, ranges.map { a.elements[_1].inject(*init, &code) }) }
    end

    operation :reduce_by, errors: :strict, weight: 2 do |a|
      count = [pick(1, 2, 3, 8, 9, 32, 33, 64, 65, 300), (4 * size + 200) / (a.strides[0] + 1) + 1].min
      keys = integers(a.shape.first(1), 0..(count - 1))
      given = pick("size: #{count}", nil)
      count = (keys.elements.max || -1) + 1 unless given
      rows = keys.elements.each_index.group_by { keys.elements[_1] }
      a, code, dtype, init = fold(a, init: true)
      totals = ->(line) { Array.new(count) { |key| rows.fetch(key, []).map { line[_1] }.inject(*init, &code) } }
      let "#{a}.reduce_by#{call(keys, literal(init.first), given)} #{code}",
          folded(dtype) { a.along(0, nil, count) { |line| totals.call(line) } }
    end

    # The caller vouches for the block, or names an operator in its place.
    operation :regrouped_fold, of: :integer, errors: :strict do |a|
      operator = choose(:+, :^, :gcd, nil, nil, nil)
      a = map(vector(a), "x % m", :int64)
      body = operator ? "s.#{operator}(x)" : choose("x == 0 ? s : x", "(s + x) % m", "s.abs < x.abs ? x : s")
      code = block("s, x", body, over: a)
      arguments = operator ? "(&:#{operator})" : "(check: false) #{code}"
      totals = states(a.elements, code)
      next let("#{a}.scan#{arguments}", a.with(totals)) if choose(true, false)

      let "#{a}.reduce#{arguments}", Tensor.value(totals.last)
    end

    # Its Floats are inexact, and may be regrouped.
    operation :moving_average, of: :number, errors: :strict, weight: 0.5 do |a|
      axis, keyword = axis_of(a)
      a = cast(a, :float64)
      need a.numbers.all?(&:finite?)
      code = block("s, x", "(s * 0.9) + (x * 0.1)", over: a)
      scale = a.numbers.map(&:abs).max
      let "#{a}.scan#{call(0.0, keyword)} #{code}",
          a.along(axis || 0) { |line| states([0.0, *line], code).drop(1).map { near(_1, scale) } }
    end
  end

  # What the folds share.
  class Writer
    private

    # The elements, a block for them, the state's dtype, and an Array that has the init or is empty.
    def fold(tensor, init:)
      tensor = cast(tensor, Dtypes.yielded(tensor.dtype)) if Array.try_convert(tensor.dtype)&.flatten&.include?(:uint64)
      shape = FoldGrammar.new(tensor.dtype, form, init:).form
      tensor = widened(tensor) unless shape.elements == :float32
      tensor = map(tensor, shape.lift, shape.elements) if shape.lift
      need !tensor.failure
      code = block(shape.parameters, shape.body, over: tensor, regrouped: true)
      [tensor, code, shape.state, init ? [first_state(shape)] : []]
    end

    # A sum of Floats may start from an Integer.
    def first_state(shape)
      sum = shape.state == :float64 && shape.elements == :float64 && shape.body.match?(/s \+ x/)
      Dtypes.map(sum ? choose(:int64, :float64) : shape.state) do |dtype|
        Dtypes.cast(pick(0, 0, 1, between((dtype == :uint64 ? 0 : -9)..9)), dtype)
      end
    end

    def states(values, code)
      state = values.first
      values.each_with_index.map { |value, index| index.zero? ? value : state = code.call(state, value) }
    end

    # The block's tensor in the state's dtype. The manual does not say which other results an error spoils.
    def folded(dtype)
      result = Failure.unless_failed([]) { yield.cast(dtype) }
      failure = result.is_a?(Failure) ? result : result.failure
      failure ? Tensor.value(failure) : result
    end

    # An array of offsets, and the Range of each segment. Segments are even or ragged, and may be empty.
    def segments(count)
      longest = [length(count + 1), count / 100, 1].max
      cuts = pick((longest...count).step(longest).to_a, Array.new(count / longest) { between(0..count) }.sort)
      offsets = [0, *cuts, count]
      [let("ParaRuby.array(#{offsets})", Tensor.vector(:int64, offsets)), offsets.each_cons(2).map do |first, past|
        first...past
      end]
    end
  end
end
