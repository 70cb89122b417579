# frozen_string_literal: true

module ParaRuby
  module Reader
    # Watches the core methods that a block calls. The compiler has Ruby's own meaning of each built
    # in, so one that the user has patched or refined must be refused, not ignored.
    class CoreMethods
      # One value of each class, in the order of Receiver in the compiler's methods.h.
      SAMPLES = [nil, false, true, 0, 0.0, [0], 0..0, 0.step(0), ""].freeze

      # The aliases that Ruby itself makes.
      ALIASES = [%i[abs magnitude], %i[% modulo], %i[next succ], %i[inject reduce], %i[length size], %i[== ===],
                 %i[collect map], %i[to_i to_int], %i[append push], %i[then yield_self]].freeze

      # Later Rubies round `fdiv` just once for more divisors than 3.1 does, and this quotient tells which this is.
      CAREFUL_FDIV = (9.fdiv(153_036_184_282_475_015) - (9.0 / 153_036_184_282_475_015)).abs.positive?

      def self.core?(method)
        names = [method.name, method.original_name].uniq.sort
        path = method.source_location&.first
        (names.size == 1 || ALIASES.include?(names)) && (path.nil? || path.start_with?("<internal:"))
      end

      def self.bits(flags) = flags.each_with_index.sum { |flag, position| flag ? 1 << position : 0 }

      def initialize
        @watched = {}
      end

      # Two sets of classes as bits: those that have the method, and those where it is not Ruby's.
      def survey(name, scope)
        methods = SAMPLES.map { |sample| scope.method_of(sample, name) if sample.respond_to?(name) }
        SAMPLES.zip(methods) { |sample, method| watch(sample.class, name) if method }
        [CoreMethods.bits(methods), CoreMethods.bits(methods.map { |method| method && !CoreMethods.core?(method) })]
      end

      def unchanged?
        @watched.all? { |(owner, name), method| owner.instance_method(name) == method }
      rescue NameError
        false
      end

      private

      def watch(owner, name)
        @watched[[owner, name]] ||= owner.instance_method(name)
      end
    end
  end
end
