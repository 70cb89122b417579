# frozen_string_literal: true

module ParaRuby
  # Ruby drops a block that a method does not take, and makes a Hash of keywords that it does not take. This makes both
  # an ArgumentError, going by each method's parameters.
  module Strict
    class << self
      # Call it once the methods are defined.
      def enforce(owner, names = owner.public_instance_methods(false))
        guards = names.filter_map { |name| guard(name, owner.instance_method(name).parameters.map(&:first)) }
        owner.prepend(Module.new.tap { |guarded| guarded.module_eval(guards.join(";"), __FILE__, __LINE__) })
      end

      # Whether a Method only checks its arguments and goes on to `super`.
      def guard?(method) = method.source_location&.first == __FILE__

      private

      # Naming the arguments, where their number is fixed, spares each call an Array.
      def guard(name, kinds)
        takes_block, takes_keywords = kinds.include?(:block), kinds.intersect?(%i[key keyreq keyrest])
        return if takes_block && (takes_keywords || kinds.one?)

        parameters = (kinds - [:block]).all?(:req) ? Array.new(kinds.count(:req)) { "argument#{_1}" } : ["*"]
        parameters << (takes_keywords ? "**" : "**nil") unless parameters.empty?
        called = name == :initialize ? :new : name
        refusal = "raise ArgumentError, '#{called} takes no block' if block_given?" unless takes_block
        "def #{name}(#{parameters.join(", ")}); #{refusal}; super; end"
      end
    end
  end
  private_constant :Strict
end
