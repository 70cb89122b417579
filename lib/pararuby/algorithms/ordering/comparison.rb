# frozen_string_literal: true

module ParaRuby
  # Lambdas for the library's own blocks, each of which compares two elements of arrays that `flat` has given.
  module Comparison
    # Only NaN differs from itself, and Integers have no `nan?`.
    # rubocop:disable-next Lint/BinaryOperatorWithIdenticalOperands
    STRICTLY_BEFORE = {
      nil => ->(one, other) { one < other || (other != other && one == one) },
      least: ->(one, other) { one < other || (one != one && other == other) },
      largest: ->(one, other) { one > other || (one != one && other == other) }
    }.freeze

    class << self
      # The same elements with no tuple inside a tuple.
      def flat(array) = array.dtype.is_a?(Array) ? Native.zip(Order.columns(array)) : array

      # Whether the first comes strictly before the second. `best` is as for Order.
      def before(dtype, best: nil)
        before = STRICTLY_BEFORE.fetch(best)
        return before unless dtype.is_a?(Array)

        ->(one, other) { tuple_before?(one, other) { |x, y| before.call(x, y) } }
      end

      def tuple_before?(one, other)
        one.zip(other).each do |member, others_member|
          return true if yield(member, others_member)
          return false if yield(others_member, member)
        end
        false
      end
    end
  end
end
