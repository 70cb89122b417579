# frozen_string_literal: true

module ParaRuby
  # What dtypes have in common. A dtype is a Symbol, or an Array of dtypes.
  module Dtypes
    FLOATS = %i[float32 float64].freeze
    UNSIGNED = %i[uint8 uint16 uint32 uint64].freeze
    LONGS = %i[int64 uint64].freeze
    DEEPEST_TUPLE = 32

    class << self
      def float?(dtype) = FLOATS.include?(dtype)

      def integer?(dtype) = dtype.is_a?(Symbol) && dtype != :bool && !float?(dtype)

      def unsigned?(dtype) = UNSIGNED.include?(dtype)

      # Whether it has integers that no Float holds exactly.
      def long?(dtype) = LONGS.include?(dtype)

      # Of one number or bool, as it is stored.
      def bits(dtype) = (dtype.to_s[/\d+/] || 8).to_i

      # The dtype that holds a value, where an Array is a tuple. Nil if none does.
      def of(value, depth = 0)
        case value
        when true, false then :bool
        when Float then :float64
        when Integer then value > Arguments::SIGNED.end ? :uint64 : :int64
        when Array
          value.map { |member| of(member, depth + 1) || (break nil) } if depth < DEEPEST_TUPLE && !value.empty?
        end
      end

      def columns(dtype) = dtype.is_a?(Array) ? dtype.flat_map { |member| columns(member) } : [dtype]

      # Whether both are bools, both are numbers, or both are tuples of which that holds member by member.
      def alike?(left, right)
        if left.is_a?(Array) && right.is_a?(Array)
          left.size == right.size && left.zip(right).all? { |one, other| alike?(one, other) }
        else
          left.is_a?(Symbol) && right.is_a?(Symbol) && (left == :bool) == (right == :bool)
        end
      end

      # The dtype in which two that are alike meet.
      def common(left, right)
        return left if left == right
        if left.is_a?(Array) && right.is_a?(Array)
          return left.each_with_index.map { |member, k| common(member, right.fetch(k)) }
        end
        return :float64 if float?(left) || float?(right)

        [left, right].include?(:uint64) && unsigned?(left) && unsigned?(right) ? :uint64 : :int64
      end
    end
  end
end
