# frozen_string_literal: true

module GraphFuzz
  # Element by element.
  module Operations
    # Each body with the dtype that it yields, where :same is the operand's.
    INTEGER_MAPS = {
      "(x * k) + 1" => :int64, "x * k % m" => :int64, "x >> 1" => :int64, "x * 31 & 255" => :int64, "x > k" => :bool,
      "100 / x" => :int64, "x * 0.25" => :float64, "[x % 3, x]" => %i[int64 int64],
      "[x.odd?, x / 2.0]" => %i[bool float64], "(0..x % 5).sum { |n| n * k }" => :int64,
      "n = x % 64; n /= 2 while n > 2; n" => :int64
    }.freeze
    FLOAT_MAPS = {
      "(x * 2) - f" => :same, "-x" => :same, "x * x" => :same, "x < f ? x.abs : (x + 0.5)" => :same, "x / 3" => :same,
      "Math.sqrt(x.abs)" => :same, "[x, f].max" => :same, "x.floor" => :int64, "(x * 4).round" => :int64,
      "x >= f" => :bool, "[x, x > 0]" => %i[same bool]
    }.freeze
    COMPARISONS = { "<" => :<, "<=" => :<=, ">" => :>, ">=" => :>=, ".eq" => :==, ".ne" => :!= }.freeze

    operation :map, of: :number, errors: :lazy, weight: 4 do |a|
      body, dtype = choose(*(a.is?(:float) ? FLOAT_MAPS : INTEGER_MAPS))
      map(a, body, Dtypes.map(dtype) { _1 == :same ? a.dtype : _1 })
    end

    operation :random_map, weight: 2 do |a|
      a = widened(a)
      dtype = choose(:int64, :int64, :float64, :bool, %i[int64 float64], [:int64, %i[int64 bool]])
      code = random_block(a, dtype)
      let "#{a}.map #{code}", mapped(a, code, dtype)
    end

    operation :map_with_index, of: :number, errors: :lazy do |a|
      variables = %w[i j l].first(a.rank)
      code = block("x, #{list(variables)}", "x + (#{variables.join(" - ")}) % 5", over: a)
      dtype = Dtypes.yielded(a.dtype)
      let "#{a}.map_with_index #{code}",
          a.map(dtype, a.with(a.indices)) { |x, index| Dtypes.cast(code.call(x, *index), dtype) }
    end

    operation :captured_array, of: :integer, errors: :lazy do |a|
      table = operand(:number, [length(size) + 1])
      need !table.failure
      dtype = table.dtype
      let "#{a}.map(dtype: #{dtype.inspect}) { |x| #{table}[x % #{table}.size] }",
          a.map(dtype) { table.elements[_1 % table.size] }
    end

    operation :cast, of: :scalar, errors: :lazy, weight: 2 do |a|
      dtype = choose(*Dtypes::SCALARS - [a.dtype])
      a = binary(a, "%", 100) if a.is?(:number) && Dtypes.is?(dtype, :integer) && choose(true, true, false)
      cast(a, dtype)
    end

    operation :cast_members, of: :tuple do |a|
      dtype = Dtypes.map(a.dtype) { choose(:bool, :int64, :int16, :float32, :float64) }
      let "#{a}.cast(#{dtype})", a.cast(dtype)
    end

    operation :operator, of: :scalar, errors: :lazy, weight: 4 do |a|
      shape = choose(a.shape, a.shape, a.shape.last(1), a.shape.map { choose(_1, 1) })
      other = operand(a.is?(:bool) ? :bool : :number, shape)
      left, right = [a, other].shuffle(random: form)
      binary(left, operator_for(a, other), right)
    end

    operation :operator_with_number, of: :number, errors: :lazy, weight: 2 do |a|
      number = choose(between(1..9), between(-9..-1), between(-8..8) / 4.0)
      operator = operator_for(a, number)
      choose(true, true, false) || operator.start_with?(".") ? binary(a, operator, number) : binary(number, operator, a)
    end

    operation :outer, of: :number, rank: 1..2, errors: :lazy do |a|
      column = let("#{a}.reshape(#{list([*a.shape, 1])})", a.reshape([*a.shape, 1]))
      binary(column, choose("+", "*", "<"), operand(:number, [length((2 * size + 200) / (a.size + 1))]))
    end

    # More operations than the planner lets wait.
    operation :long_chain, of: :integer, errors: :lazy, weight: 0.3 do |a|
      turns = choose(17, 33)
      a = map(a, "x % 1009", :int64)
      result = a.map(:int64) { |x| turns.times.inject(x) { |y, turn| y ^ turn } }
      let "#{turns}.times.inject(#{a}) { |v, turn| (v ^ turn).reverse }", result.along(0, &:reverse)
    end

    operation :unary, of: :scalar, errors: :lazy do |a|
      next let("~#{a}", a.map(:bool, &:!)) if a.is?(:bool)

      name = choose("-@", "abs", *("~" if a.is?(:integer)))
      dtype = a.dtype == :uint64 && name == "abs" ? :uint64 : Dtypes.yielded(a.dtype)
      note_wide(a) unless name == "abs"
      let "#{a}.#{name}", a.map(dtype) { Dtypes.cast(_1.send(name), dtype) }
    end
  end

  # What the operators share. An operand is a Tensor or a number.
  class Writer
    private

    def operator_for(left, right)
      return choose("&", "|", "^", ".eq") if left.is?(:bool)

      integers = [left, right].all? { _1.is_a?(Tensor) ? _1.is?(:integer) : _1.is_a?(Integer) }
      choose("+", "+", "-", "*", choose(*Operations::COMPARISONS.keys), choose("/", "%", *(%w[& | ^] if integers)))
    end

    def binary(left, operator, right)
      dtype = operator_dtype(operator, [left, right])
      tensors = [left, right].map { _1.is_a?(Tensor) ? _1 : Tensor.value(_1) }
      # Such Integers would be rounded before the operation.
      need(tensors.all? { |tensor| tensor.numbers.grep(Integer).all? { _1.abs < 2**24 } }) if dtype == :float32
      tensors.each { note_wide(_1) } unless %i[bool uint64].include?(dtype)
      x, y = tensors.map { _1.broadcast(common_shape(*tensors.map(&:shape))) }
      method = Operations::COMPARISONS.fetch(operator, operator)
      let operator.start_with?(".") ? "#{left}#{operator}(#{right})" : "#{left} #{operator} #{right}",
          x.map(dtype, y) { |one, other| Dtypes.cast(one.send(method, other), dtype) }
    end

    def operator_dtype(operator, operands)
      dtypes = operands.grep(Tensor).map(&:dtype)
      return :bool if Operations::COMPARISONS.key?(operator) || dtypes.include?(:bool)

      float = (%i[float64 float32] & dtypes).first || (:float64 if operands.any?(Float))
      unsigned = operands.all? { _1.is_a?(Tensor) ? Dtypes.unsigned?(_1.dtype) : _1 >= 0 }
      float || (unsigned && dtypes.include?(:uint64) && "&|^/%".include?(operator) ? :uint64 : :int64)
    end

    def common_shape(*shapes)
      (-shapes.map(&:size).max..-1).map { |axis| shapes.filter_map { _1[axis] }.find { _1 != 1 } || 1 }
    end
  end
end
