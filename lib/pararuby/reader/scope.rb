# frozen_string_literal: true

module ParaRuby
  module Reader
    # What a Proc or a Method sees around it: self, outer variables, constants and refinements. The
    # blocks written inside it share it.
    class Scope
      attr_reader :code

      def initialize(translation, callable, code, receiver = nil)
        @translation = translation
        @callable = callable
        @code = code
        @receiver = receiver
        @binding = callable.value.to_proc.binding
      end

      def receiver = @receiver ||= @translation.member(environment, :receiver)

      def outer_variable(name)
        raise Unsupported, "an outer block's `it` is not supported; give that parameter a name" unless name&.match?(/\A[^?]/)

        @translation.follow(environment, :local, name)
      end

      def constant(name)
        @constants ||= {}
        @constants[name] ||= @translation.follow(@callable, :constant, lexical_binding.eval("-> { #{name} }"))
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
