# frozen_string_literal: true

module GraphFuzz
  # Products of vectors and matrices.
  module Operations
    operation :matmul, of: :number, weight: 3 do |a|
      depth, columns = a.shape.last, product_columns(a)
      shape = choose([depth], [depth, columns], [depth, columns], *([[a.shape[0], depth, columns]] if a.rank == 3))
      other = operand(:number, shape, dtype: choose(a.dtype, dtype_of(:number)))
      let "#{a}.#{shape.size == 3 ? "matmul" : choose("matmul", "dot")}(#{other})", product(a, other)
    end

    operation :gram, of: :number, rank: 2 do |a|
      need [a.shape[0], 1].max * a.shape[1]**2 < 100 * size + 1000
      let "#{a}.transpose.matmul(#{a})", product(a.transpose([1, 0]), a)
    end

    operation :gemm, of: :number, rank: 2 do |a|
      columns, turned = product_columns(a), choose(true, false)
      dtype = choose(:float32, :float64, :int64)
      need(a.numbers.all? { _1.abs < 2**10 })
      a = cast(a, dtype)
      b = data(dtype, [a.shape[1], columns].rotate(turned ? 1 : 0), "r.rand(-2..2)")
      c = data(dtype, [a.shape[0], columns], "r.rand(-9..9)")
      alpha, beta = pick(1, 2, -1), pick(0, 1, -2)
      ab = product(a, turned ? b.transpose([1, 0]) : b)
      # BLAS does not say which sign a zero has, so 0 is added.
      let "ParaRuby.gemm(#{a}, #{b}, #{c}, alpha: #{alpha}, beta: #{beta}, transpose_b: #{turned}) + 0",
          ab.map(dtype, c) { |x, y| Dtypes.cast(alpha * x + beta * y + 0, dtype) }
    end
  end

  # What the products share.
  class Writer
    private

    def product_columns(tensor) = length([(12 * size + 2000) / (tensor.size + 1), 129].min)

    def product(left, right)
      dtype = Dtypes.common(left.dtype, right.dtype)
      dtype = :int64 unless Dtypes.is?(dtype, :float) || dtype == :uint64
      need !right.failure
      need exact_product?(left, right, dtype == :float32 ? 2**22 : 2**51) if Dtypes.is?(dtype, :float)
      shape = left.shape[0...-1] + (right.rank == 1 ? [] : right.shape.last(1))
      Tensor.new(shape, nil, dots(left, right)).cast(dtype).then { shape.empty? ? Tensor.value(_1.elements.first) : _1 }
    end

    def dots(left, right)
      rows, columns = left.lines(left.rank - 1), right.lines([right.rank - 2, 0].max)
      rows.each_with_index.flat_map do |row, number|
        own = right.rank == 3 ? columns[number / left.shape[1] * right.shape[2], right.shape[2]] : columns
        own.map { |column| row.each_index.sum { row[_1] * column[_1] } }
      end
    end

    def exact_product?(left, right, limit)
      operands = [left.numbers, right.numbers]
      return false unless operands.flatten.all?(&:finite?)

      operands.map { |numbers| [*numbers.minmax.compact.map(&:abs), 1].max * denominator(numbers) }
              .inject(left.shape.last, :*) < limit
    end
  end
end
