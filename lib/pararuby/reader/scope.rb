# frozen_string_literal: true

module ParaRuby
  module Reader
    # What a Proc or a Method sees around it: self, outer variables, constants and refinements. The
    # blocks written inside it share it.
    class Scope
      def initialize(translation, callable, receiver = nil, library: false)
        @library = library
        @translation = translation
        @callable = callable
        @constants = {}
        @receiver = receiver
        @binding = callable.value.to_proc.binding
      end

      # Whether the code is ParaRuby's own, which means what it says whatever has been patched.
      def library? = @library

      def receiver = @receiver ||= @translation.member(environment, :receiver)

      def outer_variable(name)
        @translation.follow(environment, :local, name)
      end

      def constant(name)
        @constants[name] ||= begin
          reader = lexical_binding.eval("-> { #{name} }") # -> { LIMIT }
          @translation.follow(@callable, :constant, reader, fixed: library?)
        end
      end

      # Looks the method up as code in this scope would, through any refinements.
      def method_of(object, name)
        @finder ||= @binding.eval("->(lookup, object, name) { lookup.bind_call(object, name) }")
        @finder.call(References::LOOKUP, object, name)
      end

      private

      def environment = @environment ||= @translation.follow(@callable, :binding, nil)

      # One block's code can lie in other modules the next time, as it does in a copy of its class. A Method's owner
      # shows that, and code at the top level stays there.
      def nesting
        modules = @binding.eval(References::NESTING)
        stays = library? || modules.empty? || @callable.value.is_a?(Method)
        @translation.follow(environment, :nested_in, modules) unless stays
        modules
      end

      # Sees the same constants as the real binding, without keeping the user's variables alive.
      def lexical_binding
        @lexical_binding ||= nesting.reverse.inject(TOPLEVEL_BINDING) do |outer, nested|
          outer.eval("->(nested) { nested.module_eval('::Kernel.binding') }").call(nested)
        end
      end
    end
  end
end
