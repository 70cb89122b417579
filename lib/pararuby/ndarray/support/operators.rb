# frozen_string_literal: true

module ParaRuby
  # What the extension's binary operators ask of Ruby.
  module Operators
    BINARY = {
      :+ => ->(a, b) { a + b }, :- => ->(a, b) { a - b }, :* => ->(a, b) { a * b }, :/ => ->(a, b) { a / b },
      :% => ->(a, b) { a % b }, :** => ->(a, b) { a**b },
      :& => ->(a, b) { a & b }, :| => ->(a, b) { a | b }, :^ => ->(a, b) { a ^ b },
      :< => ->(a, b) { a < b }, :<= => ->(a, b) { a <= b }, :> => ->(a, b) { a > b }, :>= => ->(a, b) { a >= b },
      :eq => ->(a, b) { a == b }, :ne => ->(a, b) { a != b }
    }.freeze

    # Stands in for a number on the left of an operator. See Numeric#coerce.
    class LeftNumber
      def initialize(number)
        @number = number
      end

      BINARY.each_key { |name| define_method(name) { |array| Native.operate(name, @number, array) } }
    end

    class << self
      # By Form in the extension's operators.cpp. A number is its only capture.
      def block(name, form, number = 0)
        operator = BINARY.fetch(name)
        forms = [operator, ->(b) { operator.call(number, b) }, ->(a) { operator.call(a, number) }, ->(a) { a**2 }]
        Reader.read(forms.fetch(form)).block
      end

      # For what is neither an NDArray, a bool, a Float nor an Integer of 64 bits.
      def operand(name, value, other)
        return Arguments.array(value) if value.is_a?(Array)
        unless value.is_a?(Integer)
          raise TypeError, "`#{name}` takes an array, an Integer, a Float, true or false, not #{value.inspect}"
        end
        return value.to_f if Dtypes.float?(other.dtype)

        raise RangeError, "the operand of `#{name}` does not fit in 64 bits: #{value}"
      rescue StandardError => e
        raise UserBacktrace.mark(e)
      end
    end
  end
end
