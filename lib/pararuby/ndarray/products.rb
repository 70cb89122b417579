# frozen_string_literal: true

module ParaRuby
  # Products of vectors and matrices, with NumPy's rules for shapes. Two vectors give a number.
  class NDArray
    # Axes before the last two are stacks of matrices, and broadcast.
    # @example
    #   ParaRuby.array([[1, 2], [3, 4]]).matmul([1, 1]).to_a # => [3, 7]
    def matmul(other) = Products.plain(self, other, :matmul) || Products.matmul(self, other)

    # Sums over the last axis of this array and the last but one of the other, or its only one.
    # @example
    #   ParaRuby.array([1, 2]).dot([3, 4]) # => 11
    def dot(other) = Products.plain(self, other, :dot) || Products.dot(self, other)
  end
end
