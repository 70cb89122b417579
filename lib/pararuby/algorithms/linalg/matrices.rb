# frozen_string_literal: true

module ParaRuby
  # What products and solves share: their operands, stacks of matrices, and the call of BLAS.
  module Matrices
    # BLAS takes the length of a row in 32 bits, and a worker may pad it.
    LONGEST_ROW = (1 << 31) - 64
    # Matrices in a stack that take fewer multiplications than this go in one pass, and not a task each.
    WORTH_A_TASK = 1 << 17

    class << self
      # These two take floats of one dtype, and nothing empty.
      def gemm(a, b, c, name, alpha: 1, beta: 1)
        [a, b].each { |matrix| check_rows(matrix, name) }
        Native.gemm(a, b, c, alpha.to_f, c ? beta.to_f : 0.0, name.to_s)
      end

      def product(a, b, name)
        return gemm(a, b, nil, name) if a.ndim == 2 && b.ndim == 2
        return LoopMatmul.new(a, b, name).floats if a.shape.last(2).inject(b.shape.fetch(-1), :*) < WORTH_A_TASK

        each_pair(a, b, stack_shape(a, b).to_a) { |left, right| gemm(left, right, nil, name) }
      end

      def operand(value, name)
        array = Arguments.numbers(Arguments.array(value), name)
        array.dtype == :bool ? raise(TypeError, "#{name} needs numbers, not bools; cast them first") : array
      end

      def mismatch(name, first, second, reason)
        raise ShapeError, "#{name} cannot take shapes #{first.shape} and #{second.shape}: #{reason}"
      end

      # The axes before the last two, broadcast. Nil if they do not.
      def stack_shape(first, second) = Broadcast.shape(first.shape[...-2].to_a, second.shape[...-2].to_a)

      # The matrices that the block gives for each pair of two stacks, as one stack. None is empty.
      def each_pair(first, second, stack)
        firsts, seconds = matrices_of(first, stack), matrices_of(second, stack)
        results = firsts.each_with_index.map { |matrix, k| yield matrix, seconds.fetch(k) }
        Constructors.concat(results, 0).reshape(stack + results.fetch(0).shape)
      end

      # How far apart the entries of a stack are along each axis of a broadcast one, and then its own last two.
      def strides(array, stack) = Broadcast.strides(array, stack.size + 2)

      def check_rows(array, name)
        return if array.shape.fetch(-1) <= LONGEST_ROW

        raise ShapeError, "#{name} takes rows of at most #{LONGEST_ROW} floats, not shape #{array.shape}"
      end

      private

      # A matrix that broadcasting repeats is one array, so it is computed once.
      def matrices_of(array, stack)
        shape = array.shape.last(2)
        steps = strides(array, stack)
        offsets = stack.each_with_index.inject([0]) do |so_far, (length, axis)|
          so_far.flat_map { |offset| Array.new(length) { |k| offset + k * steps.fetch(axis) } }
        end
        views = offsets.uniq.to_h { |offset| [offset, Native.view(array, shape, offset, Arguments.strides(shape))] }
        views.values_at(*offsets).compact
      end
    end
  end
end
