# frozen_string_literal: true

module ParaRuby
  # An operator is a block like any other, so it means exactly what it does in one.
  class NDArray
    # Checks and broadcasts the operands of a binary operator.
    module Operators
      BINARY = {
        :+ => ->(a, b) { a + b }, :- => ->(a, b) { a - b }, :* => ->(a, b) { a * b }, :/ => ->(a, b) { a / b },
        :% => ->(a, b) { a % b }, :** => ->(a, b) { a**b },
        :& => ->(a, b) { a & b }, :| => ->(a, b) { a | b }, :^ => ->(a, b) { a ^ b },
        :< => ->(a, b) { a < b }, :<= => ->(a, b) { a <= b }, :> => ->(a, b) { a > b }, :>= => ->(a, b) { a >= b },
        :eq => ->(a, b) { a == b }, :ne => ->(a, b) { a != b }
      }.freeze
      # From operands that are not negative, these never give more bits than they were given.
      STAY_UNSIGNED = %i[& | ^ / %].freeze

      # Stands in for a number on the left of an operator. See Numeric#coerce.
      class LeftNumber
        def initialize(number)
          @number = number
        end

        BINARY.each_key { |name| define_method(name) { |array| Operators.apply(name, @number, array) } }
      end

      class << self
        def apply(name, left, right)
          left, right = operand(name, left, right), operand(name, right, left)
          arrays, shape = broadcast(name, [left, right].grep(NDArray))
          Blocks.map(block_for(name, left, right), arrays, shape,
                     dtype: (:uint64 if STAY_UNSIGNED.include?(name) && uint64?(left, right)), name:)
        end

        private

        def operand(name, value, other)
          case value
          when NDArray, Float, true, false then value
          when Array then Arguments.array(value)
          when Integer
            return value if Arguments::INTEGERS.cover?(value)
            return value.to_f if Dtypes.float?(other.dtype)

            raise RangeError, "the operand of `#{name}` does not fit in 64 bits: #{value}"
          else raise TypeError, "`#{name}` takes an array, an Integer, a Float, true or false, not #{value.inspect}"
          end
        end

        # A number is captured, so changing it compiles nothing. Only squaring is worth a kernel of its own.
        def block_for(name, left, right)
          operator = BINARY.fetch(name)
          return ->(b) { operator.call(left, b) } unless left.is_a?(NDArray)
          return operator if right.is_a?(NDArray)

          name == :** && right.eql?(2) ? ->(a) { a**2 } : ->(a) { operator.call(a, right) }
        end

        def uint64?(*operands)
          dtypes = operands.map { |value| value.is_a?(NDArray) ? value.dtype : Dtypes.of(value) }
          dtypes.include?(:uint64) && operands.zip(dtypes).all? do |value, dtype|
            Dtypes.unsigned?(dtype) || (value.is_a?(Integer) && !value.negative?)
          end
        end

        def broadcast(name, arrays)
          symbolic = Native.symbolic_shape(arrays)
          return [arrays, symbolic] if symbolic

          first, second = arrays.fetch(0).shape, arrays.fetch(-1).shape
          shape = Broadcast.shape(first, second) ||
                  raise(ShapeError, "`#{name}` cannot broadcast shapes #{first} and #{second}")
          [arrays.map { Broadcast.stretch(_1, shape) }, shape]
        end
      end
    end
    private_constant :Operators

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
    Operators::BINARY.each_key { |name| define_method(name) { |other| Operators.apply(name, self, other) } }

    # rubocop:disable Style/SymbolProc -- a Symbol would be taken for the user's, and refused for a patch

    # Negates each element.
    # @example
    #   (-ParaRuby.array([1, -2])).to_a # => [-1, 2]
    def -@ = Blocks.map(->(x) { -x }, [self], open_shape, name: :-@)

    # Inverts the bits of integers, and negates bools.
    # @example
    #   (~ParaRuby.array([true, false])).to_a # => [false, true]
    def ~ = Blocks.map(dtype == :bool ? ->(x) { !x } : ->(x) { ~x }, [self], open_shape, name: :~)

    # The magnitude of each element.
    # @example
    #   ParaRuby.array([1, -2]).abs.to_a # => [1, 2]
    def abs = Blocks.map(->(x) { x.abs }, [self], open_shape, dtype: (:uint64 if dtype == :uint64), name: :abs)
    # rubocop:enable Style/SymbolProc

    # Lets a number stand on the left of an operator.
    # @example
    #   (10 - ParaRuby.array([1, 2])).to_a # => [9, 8]
    def coerce(number) = [Operators::LeftNumber.new(number), self]
  end
end
