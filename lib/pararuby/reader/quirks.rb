# frozen_string_literal: true

module ParaRuby
  module Reader
    # Asks this process what a core method does where Ruby's versions, or ActiveSupport, differ.
    module Quirks
      MEMBERSHIP = %i[=== include? member?].freeze
      TENTHS = [0.1, 0.2, 0.3].freeze
      # As Floats, these two add up to less than their total does.
      LARGE = ((2**53) + 1)..((2**53) + 2)

      # In the order of Quirk in the compiler's methods.h: the class, its methods, and the question.
      PROBES = [
        [Array, %i[sum], ->(_) { TENTHS.sum(0.0) > TENTHS.sum }],
        [Enumerator::ArithmeticSequence, %i[sum], ->(_) { TENTHS.each.sum > TENTHS.each.sum(0.0) }],
        [Range, %i[sum], ->(_) { LARGE.sum(0.0) > LARGE.each.sum(0.0) }],
        [Range, MEMBERSHIP, ->(name) { Quirks.raises? { (nil..nil).public_send(name, 1) } }],
        [Range, MEMBERSHIP, ->(name) { (0..3).public_send(name, 1..2) }],
        [Range, %i[step %], ->(name) { Quirks.raises? { (0..1).public_send(name, -1) { nil } } }],
        [Range, %i[count], ->(_) { (1..(3.0.prev_float)).count == 3 }],
        [Array, %i[sum], ->(_) { [2**53, 1.0].sum(1.0) < [2.0**53, 1.0].sum(1.0) }]
      ].freeze

      # Whether the method `name` has each quirk. It is not called on the classes that are `patched`.
      def self.of(name, patched)
        PROBES.map { |owner, names, probe| names.include?(name) && !patched.include?(owner) && probe.call(name) }
      end

      def self.raises?
        yield
        false
      rescue StandardError
        true
      end
    end
  end
end
