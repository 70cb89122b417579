# frozen_string_literal: true

module ParaRuby
  module Reader
    # What a Proc or a Method sees around it: self, outer variables, constants and refinements. The
    # blocks written inside it share it.
    class Scope
      def initialize(translation, callable, receiver = nil)
        @translation = translation
        @callable = callable
        @constants = {}
        @receiver = receiver
        @binding = callable.value.to_proc.binding
      end

      def receiver = @receiver ||= @translation.member(environment, :receiver)

      def outer_variable(name)
        @translation.follow(environment, :local, name)
      end

      def constant(name)
        @constants[name] ||= begin
          reader = lexical_binding.eval("-> { #{name} }") # -> { LIMIT }
          @translation.follow(@callable, :constant, reader)
        end
      end

      # Looks the method up as code in this scope would, through any refinements.
      def method_of(object, name)
        @finder ||= @binding.eval("->(lookup, object, name) { lookup.bind_call(object, name) }")
        @finder.call(References::LOOKUP, object, name)
      end

      private

      def environment = @environment ||= @translation.member(@callable, :binding)

      # Sees the same constants as the real binding, without keeping the user's variables alive.
      def lexical_binding
        @lexical_binding ||= @binding.eval("::Module.nesting").reverse.inject(TOPLEVEL_BINDING) do |outer, nested|
          outer.eval("->(nested) { nested.module_eval('::Kernel.binding') }").call(nested)
        end
      end
    end
  end
end
