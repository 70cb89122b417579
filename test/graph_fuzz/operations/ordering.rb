# frozen_string_literal: true

module GraphFuzz
  # Sorts, and what is built on them.
  module Operations
    operation :sort, of: :ordered, errors: :strict, weight: 2 do |a|
      axis, keyword = axis_of(a)
      let "#{a}.sort#{call(keyword)}", a.along(axis || 0) { |line| sorted(line) }
    end

    operation :argsort, of: :ordered, errors: :strict do |a|
      axis, keyword = axis_of(a)
      let "#{a}.argsort#{call(keyword)}", a.along(axis || 0, :int64) { |line| order(line) }
    end

    operation :sort_by do |a|
      axis, keyword = axis_of(a)
      a = widened(a)
      dtype = choose(:int64, :float64, %i[int64 float64])
      code = random_block(a, dtype, depth: 1)
      keys = mapped(a, code, dtype).tap { need !_1.failure }.lines(axis || 0)
      let "#{a}.sort_by#{call(keyword)} #{code}", a.along(axis || 0) { |line| order(keys.shift).map { line[_1] } }
    end

    operation :best, of: :ordered, errors: :strict, weight: 2 do |a|
      axis, keyword = axis_of(a, optional: true)
      best, arg = choose("min", "max"), choose("", "arg")
      lines = axis ? a : a.reshape([a.size])
      most = lines.shape[axis || 0]
      count = pick(length(most + 1), length(most / 32 + 1))
      result = lines.along(axis || 0, arg.empty? ? a.dtype : :int64, [count, most].min) do |line|
        ranking(line, best).first(count).map { arg.empty? ? line[_1] : _1 }
      end
      let "#{a}.#{arg}#{best}#{call(count, keyword)}", result
    end

    operation :searchsorted, of: :ordered do |a|
      values = operand_like(a, choose([length(size)], [length(size / 3), 3]))
      a = ascending(a)
      keys = a.elements.map { key(_1) }
      let "#{a}.searchsorted(#{values})",
          values.map(:int64) { |value| key(value).then { |own| keys.bsearch_index { (_1 <=> own) >= 0 } } || a.size }
    end

    operation :merge_sorted, of: :ordered do |a|
      parts = [ascending(a), ascending(operand_like(a, [length(size)]))]
      dtype = Dtypes.common(*parts.map(&:dtype))
      elements = parts.flat_map { _1.promote(dtype).elements }
      need !Failure.among(elements)
      let "#{parts[0]}.merge_sorted(#{parts[1]})", Tensor.vector(dtype, sorted(elements))
    end

    operation :unsorted_input, of: :ordered, weight: 0.2 do |a|
      a = ascending(a)
      place = between(0...(a.size - 1)) if need(a.size > 1)
      pair = [place, a.size - 1]
      need key(a.elements[place]) != key(a.elements.last)
      let "#{a}.put(#{pair}, #{a}[#{pair.reverse}]).#{choose("searchsorted", "merge_sorted")}(#{a})",
          Tensor.raising(ArgumentError)
    end

    operation :uniq, errors: :strict do |a|
      a = vector(a)
      code, keys = choose(true, false) ? predicate(a) : [nil, a]
      let "#{a}.uniq #{code}".strip, Tensor.vector(a.dtype, groups(keys.elements).map { a.elements[_1.first] })
    end

    operation :tally, errors: :strict, weight: 0.7 do |a|
      a = vector(a)
      need(a.numbers.none? { nan?(_1) }) # Whether a Hash tells them apart depends on their identity.
      let "#{a}.tally.to_a", Tensor.value(a.elements.tally.to_a)
    end
  end

  # What the searches share.
  class Writer
    private

    def ascending(tensor)
      need !tensor.failure
      vector(tensor).then { let "#{_1}.sort", _1.with(sorted(_1.elements)) }
    end
  end
end
