# frozen_string_literal: true

module ParaRuby
  # What dtypes have in common. A dtype is a Symbol, or an Array of dtypes.
  module Dtypes
    FLOATS = %i[float32 float64].freeze
    UNSIGNED = %i[uint8 uint16 uint32 uint64].freeze

    class << self
      def float?(dtype) = FLOATS.include?(dtype)

      def unsigned?(dtype) = UNSIGNED.include?(dtype)

      # The dtype that holds a value, where an Array is a tuple. Nil if none does.
      def of(value)
        case value
        when true, false then :bool
        when Float then :float64
        when Integer then value > Arguments::SIGNED.end ? :uint64 : :int64
        when Array then value.map { |member| of(member) }.then { |members| members if members.any? && members.all? }
        end
      end

      # Whether both are bools, both are numbers, or both are tuples of which that holds member by member.
      def alike?(left, right)
        return left.size == right.size && left.zip(right).all? { |pair| alike?(*pair) } if [left, right].all?(Array)

        [left, right].all?(Symbol) && (left == :bool) == (right == :bool)
      end

      # The dtype in which two that are alike meet.
      def common(left, right)
        return left if left == right
        return left.zip(right).map { |pair| common(*pair) } if left.is_a?(Array)
        return :float64 if float?(left) || float?(right)

        [left, right].include?(:uint64) && unsigned?(left) && unsigned?(right) ? :uint64 : :int64
      end
    end
  end
end
