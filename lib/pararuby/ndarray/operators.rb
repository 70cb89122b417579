# frozen_string_literal: true

module ParaRuby
  # An operator is a block like any other, so it means exactly what it does in one. The extension defines those that
  # take two operands.
  class NDArray
    # @!method +(other)
    #   `a + b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) + [10, 20]).to_a # => [16, 27]
    # @!method -(other)
    #   `a - b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) - 1).to_a # => [5, 6]
    # @!method *(other)
    #   `a * b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) * 2).to_a # => [12, 14]
    # @!method /(other)
    #   `a / b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) / 2).to_a # => [3, 3]
    # @!method %(other)
    #   `a % b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) % 4).to_a # => [2, 3]
    # @!method **(other)
    #   `a ** b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7])**2).to_a # => [36, 49]
    # @!method &(other)
    #   `a & b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) & 3).to_a # => [2, 3]
    # @!method |(other)
    #   `a | b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) | 1).to_a # => [7, 7]
    # @!method ^(other)
    #   `a ^ b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) ^ 3).to_a # => [5, 4]
    # @!method <(other)
    #   `a < b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) < 7).to_a # => [true, false]
    # @!method <=(other)
    #   `a <= b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) <= 7).to_a # => [true, true]
    # @!method >(other)
    #   `a > b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) > 6).to_a # => [false, true]
    # @!method >=(other)
    #   `a >= b` for each pair of elements, broadcast.
    #   @example
    #     (ParaRuby.array([6, 7]) >= 6).to_a # => [true, true]
    # @!method eq(other)
    #   `a == b` for each pair of elements, broadcast.
    #   @example
    #     ParaRuby.array([6, 7]).eq(7).to_a # => [false, true]
    # @!method ne(other)
    #   `a != b` for each pair of elements, broadcast.
    #   @example
    #     ParaRuby.array([6, 7]).ne(7).to_a # => [true, false]

    # rubocop:disable Style/SymbolProc -- a Symbol would be taken for the user's, and refused for a patch

    # Negates each element.
    # @example
    #   (-ParaRuby.array([1, -2])).to_a # => [-1, 2]
    def -@ = Blocks.map(->(x) { -x }, [self], name: :-@)

    # Inverts the bits of integers, and negates bools.
    # @example
    #   (~ParaRuby.array([true, false])).to_a # => [false, true]
    def ~ = Blocks.map(dtype == :bool ? ->(x) { !x } : ->(x) { ~x }, [self], name: :~)

    # The magnitude of each element.
    # @example
    #   ParaRuby.array([1, -2]).abs.to_a # => [1, 2]
    def abs = Blocks.map(->(x) { x.abs }, [self], dtype: (:uint64 if dtype == :uint64), name: :abs)
    # rubocop:enable Style/SymbolProc

    # Lets a number stand on the left of an operator.
    # @example
    #   (10 - ParaRuby.array([1, 2])).to_a # => [9, 8]
    def coerce(number) = [Operators::LeftNumber.new(number), self]
  end
end
