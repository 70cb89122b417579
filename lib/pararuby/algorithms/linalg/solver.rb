# frozen_string_literal: true

module ParaRuby
  # ParaRuby.solve's shapes, which are NumPy's. The factorisation is a worker's.
  module Solver
    PRECISIONS = %i[mixed double].freeze

    class << self
      def solve(matrix, sides, precision)
        unless PRECISIONS.include?(precision)
          raise ArgumentError, "precision: must be :mixed or :double, not #{precision.inspect}"
        end

        a, b = Matrices.operand(matrix, :solve), Matrices.operand(sides, :solve)
        stack = check_shapes(a, b)
        shape = Arguments.shape([stack + b.shape.last(2)])
        return Constructors.constant(shape, 0, :float64) if shape.include?(0)

        b = b.reshape(b.size, 1) if b.ndim == 1
        Matrices.check_rows(b, :solve)
        solve_each(a.cast(:float64), b.cast(:float64), stack, precision == :mixed).reshape(shape)
      end

      private

      def check_shapes(a, b)
        order = a.shape.last
        Matrices.mismatch(:solve, a, b, "the first must be square") unless a.ndim >= 2 && a.shape[-2] == order
        Matrices.mismatch(:solve, a, b, "the second needs #{order} rows") unless b.shape.last(2).first == order
        Matrices.stack_shape(a, b) || Matrices.mismatch(:solve, a, b, "their stacks do not broadcast")
      end

      def solve_each(a, b, stack, is_mixed)
        site = Site.of_caller(:solve)
        return Native.solve(a, b, is_mixed, site) if stack.empty?

        Matrices.each_pair(a, b, stack) { |matrix, sides| Native.solve(matrix, sides, is_mixed, site) }
      end
    end
  end
end
