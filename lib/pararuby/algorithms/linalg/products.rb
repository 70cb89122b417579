# frozen_string_literal: true

module ParaRuby
  # The shapes and the dtypes of dot, matmul and gemm.
  module Products
    class << self
      # What a solver's loop asks for, with none of the steps that other operands need. Otherwise nil.
      def plain(first, other, name)
        vectors = first.ndim == 1 && other.is_a?(NDArray) && other.ndim == 1
        return Native.plain_product(first, other, name) unless vectors

        (first * other).sum if first.dtype == other.dtype && Dtypes.float?(first.dtype) && first.size == other.size
      end

      def dot(first, other)
        return Matrices.operand(first, :dot) * other if other.is_a?(Numeric)

        a, b = Matrices.operand(first, :dot), Matrices.operand(other, :dot)
        return a * b if a.ndim.zero? || b.ndim.zero?
        return multiply(a, b, :dot) if b.ndim <= 2

        depth = check_depth(a, b, :dot)
        axes = b.shape.each_index.to_a
        moved = b.transpose(axes.delete_at(-2).to_i, *axes)
        rest = moved.shape.drop(1)
        multiply(a, moved.reshape(depth, rest.inject(1, :*)), :dot).reshape(a.shape[...-1].to_a + rest)
      end

      def matmul(first, other)
        raise TypeError, "matmul takes an array, not #{other.inspect}; use `*` to scale" if other.is_a?(Numeric)

        multiply(Matrices.operand(first, :matmul), Matrices.operand(other, :matmul), :matmul)
      end

      def gemm(first, second, third, transposes, alpha:, beta:)
        a, b = gemm_operands(Matrices.operand(first, :gemm), Matrices.operand(second, :gemm), transposes)
        shape = Arguments.shape([a.shape.fetch(0), b.shape.fetch(1)])
        c = third && Matrices.operand(third, :gemm)
        raise ShapeError, "gemm needs a c of shape #{shape}, not #{c.shape}" if c && c.shape != shape

        dtype = gemm_dtype([a, b, c].compact, alpha:, beta:)
        scaled(a, b, (c unless beta.zero?), dtype, alpha:, beta:)
      end

      private

      def check_depth(a, b, name)
        Matrices.mismatch(name, a, b, "each needs an axis") if a.ndim.zero? || b.ndim.zero?
        depth, other = a.shape.fetch(-1), b.shape.fetch(b.ndim == 1 ? 0 : -2)
        depth == other ? depth : Matrices.mismatch(name, a, b, "the inner lengths #{depth} and #{other} differ")
      end

      # A vector is a matrix of one row on the left and of one column on the right, and that axis is dropped again.
      def multiply(a, b, name)
        depth = check_depth(a, b, name)
        return inner(a, b, name) if a.ndim == 1 && b.ndim == 1

        stack = Matrices.stack_shape(a, b) || Matrices.mismatch(name, a, b, "their stacks do not broadcast")
        shape = Arguments.shape([stack + a.shape[-2...-1].to_a + (b.ndim > 1 ? b.shape.last(1) : [])])
        dtype = dtype_of(a, b)
        return Constructors.constant(shape, 0, dtype) if a.empty? || b.empty?

        # Beside one matrix, the rows of a stack are those of one tall matrix.
        left = a.ndim == 1 || b.ndim <= 2 ? a.reshape(a.size / depth, depth) : a
        product(left, b.ndim == 1 ? b.reshape(depth, 1) : b, dtype, shape, name)
      end

      # A pass of the array's own kind fuses with what is pending, and has the same bits on every device.
      def inner(a, b, name)
        dtype = dtype_of(a, b)
        return sum_of_products(a.cast(dtype), b.cast(dtype), name) if Dtypes.float?(dtype)

        begin
          sum_of_products(a, b, name)
        rescue RangeError
          # One product may overflow though the total does not.
          LoopMatmul.new(a.reshape(1, a.size), b.reshape(b.size, 1), name).wide(dtype)[0, 0]
        end
      end

      def sum_of_products(a, b, name) = Blocks.map(->(x, y) { x * y }, [a, b], a.shape, name:).sum

      def dtype_of(*arrays)
        types = arrays.map(&:dtype)
        dtype = types.inject { |left, right| Dtypes.common(left, right) }
        return dtype if Dtypes.float?(dtype)

        types.include?(:uint64) && types.all? { |type| Dtypes.unsigned?(type) } ? :uint64 : :int64
      end

      # Of two stacks that are not empty.
      def product(a, b, dtype, shape, name)
        return Matrices.product(a.cast(dtype), b.cast(dtype), name).reshape(shape) if Dtypes.float?(dtype)

        IntegerMatmul.product(a, b, dtype, name).reshape(shape)
      end

      def gemm_operands(a, b, transposes)
        Matrices.mismatch(:gemm, a, b, "both must be matrices") unless a.ndim == 2 && b.ndim == 2
        left, right = transposes.fetch(0) ? a.transpose : a, transposes.fetch(1) ? b.transpose : b
        depth, other = left.shape.fetch(1), right.shape.fetch(0)
        return [left, right] if depth == other

        after = " after transposing" if transposes.any?
        Matrices.mismatch(:gemm, a, b, "the inner lengths #{depth} and #{other} differ#{after}")
      end

      def gemm_dtype(arrays, **factors)
        factors.each do |name, factor|
          next if factor.is_a?(Integer) || factor.is_a?(Float)

          raise TypeError, "#{name}: must be an Integer or a Float, not #{factor.inspect}"
        end
        dtype = dtype_of(*arrays)
        return dtype if Dtypes.float?(dtype)
        return :float64 if factors.values.any?(Float)

        factors.values.any?(&:negative?) ? :int64 : dtype
      end

      # As in BLAS, what is multiplied by 0 is not read, so its NaNs do not count.
      def scaled(a, b, c, dtype, alpha:, beta:)
        c = c&.cast(dtype) if Dtypes.float?(dtype)
        shape = [a.shape.fetch(0), b.shape.fetch(1)]
        if alpha.zero? || a.empty? || b.empty?
          c ? times(c, beta).cast(dtype) : Constructors.constant(shape, 0, dtype)
        elsif Dtypes.float?(dtype)
          Matrices.gemm(a.cast(dtype), b.cast(dtype), c, :gemm, alpha:, beta:)
        else
          addends = c ? [times(c, beta)] : [] # : Array[NDArray]
          addends.inject(times(IntegerMatmul.product(a, b, dtype, :gemm), alpha), :+).cast(dtype)
        end
      end

      def times(array, factor) = factor == 1 ? array : array * factor
    end
  end
end
