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

      # What Ruby's own methods call on numbers and Ranges, so that a patch there changes them too.
      RELIANCES = { %i[any? all? none?] => :===, %i[!= include? count index find_index] => :==, %i[sum] => :+,
                    %i[min max minmax min_by max_by between? clamp] => :<=> }
                  .flat_map { |names, called| names.product([called]) }.to_h.freeze

      # ActiveSupport wraps these methods for the sake of times, Durations and Ranges in Ranges. For numbers it goes on
      # to the method beneath, but for what Quirks looks for.
      WRAPPED = %i[each step sum === include? cover?].freeze
      WRAPPERS = %r{/active_support/core_ext/(enumerable|range/(each|compare_range|include_time_with_zone))\.rb\z}
      # Before 7.1 it keeps the `sum` that it found under one of these names.
      FORMER_SUMS = %i[orig_sum _original_sum_with_required_identity].freeze

      # Later Rubies round `fdiv` just once for more divisors than 3.1 does, and this quotient tells which this is.
      CAREFUL_FDIV = (9.fdiv(153_036_184_282_475_015) - (9.0 / 153_036_184_282_475_015)).abs.positive?
      # Later Rubies also take a logarithm to a base by way of `log2`, and then this one is whole.
      LOG_BY_LOG2 = Math.log(1000, 10) >= 3

      def self.core?(method)
        names = [method.name, method.original_name].uniq.sort
        path = method.source_location&.first
        (names.size == 1 || ALIASES.include?(names)) && (path.nil? || path.start_with?("<internal:"))
      end

      def self.bits(flags) = flags.each_with_index.sum { |flag, position| flag ? 1 << position : 0 }

      def initialize
        @watched = {}
        @beneath = {}
        @built_in = []
      end

      # Three sets as bits: the classes that have the method, those where it is not Ruby's, and its quirks.
      def survey(name, scope)
        defined = SAMPLES.map { |sample| sample.respond_to?(name) }
        return [CoreMethods.bits(defined), 0, 0] if scope.library?

        patched = SAMPLES.zip(defined).map { |one, has| has && patched?(one, name, scope.method_of(one, name)) }
        classes = SAMPLES.zip(patched).filter_map { |sample, is_patched| sample.class if is_patched }
        [defined, patched, Quirks.of(name, classes)].map { |flags| CoreMethods.bits(flags) }
      end

      # Ruby can tell much sooner whether a method is still the one that it started with.
      def unchanged?
        built_in = @built_in
        return true if built_in && Native.core_methods?(built_in)

        @watched.all? { |(owner, name), method| owner.instance_method(name) == method } &&
          @beneath.all? { |wrapper, method| wrapper.super_method == method }
      rescue NameError
        false
      end

      # A method of the block's that this Array has a version of its own of, from a subclass or as a singleton method.
      def overridden_by(array)
        return if array.instance_of?(Array) && array.singleton_methods.empty?

        @watched.keys.find { |owner, name| owner == Array && !Array.ancestors.include?(array.method(name).owner) }&.last
      end

      private

      def patched?(sample, name, method)
        watch(sample.class, name)
        !rubys_own?(method) || reliances(sample, method).any? do |object, called|
          watch(object.class, called)
          !rubys_own?(object.method(called))
        end
      end

      def reliances(sample, method)
        called = RELIANCES[method.name]
        calls = [0, 0.0, *([0..0] if called == :===)].product([called].compact)
        enumerates = sample.is_a?(Enumerable) && method.owner != Array && Enumerable.method_defined?(method.name)
        enumerates ? [*calls, [sample, :each]] : calls
      end

      def rubys_own?(method)
        wraps = WRAPPED.include?(method.name) && WRAPPERS.match?(method.source_location&.first || "")
        return CoreMethods.core?(method) unless wraps

        beneath = @beneath[method] = method.super_method
        (beneath.nil? || rubys_own?(beneath)) && (method.name != :sum || former_sums(method).none?(&:source_location))
      end

      # One of them is in a refinement, which only the wrapper's own scope can see.
      def former_sums(wrapper)
        scope = wrapper.to_proc.binding
        FORMER_SUMS.filter_map do |name|
          scope.eval("method(:#{name}) if defined?(#{name})") # method(:orig_sum) if defined?(orig_sum)
        end
      end

      def watch(owner, name)
        @watched[[owner, name]] ||= owner.instance_method(name).tap do |method|
          @built_in = (@built_in&.push(owner, name) if CoreMethods.core?(method))
        end
      end
    end
  end
end
