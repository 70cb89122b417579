# frozen_string_literal: true

require "objspace"

module ParaRuby
  module Reader
    # The steps that lead from a block to everything outside it that it uses. Walking them again for
    # a later call gives the current captures, or shows that the translation no longer applies. They
    # hold none of the user's data.
    class References
      LOOKUP = Kernel.instance_method(:method)
      PUBLIC_LOOKUP = Kernel.instance_method(:public_method)
      PROTECTED_METHODS = Kernel.instance_method(:protected_methods)
      INSTANCE_VARIABLE = Kernel.instance_method(:instance_variable_get)
      CLASS = Kernel.instance_method(:class)
      KIND_OF = Kernel.instance_method(:is_a?)
      SEND = BasicObject.instance_method(:__send__)
      IDENTITY = BasicObject.instance_method(:__id__)
      NESTING = "::Module.nesting"

      class << self
        # The Symbol or the Method that a proc was made from, or else the proc.
        def unwrap(block)
          return block if !block.lambda? || Code.of(block)&.library_block?

          method = ObjectSpace.reachable_objects_from(block)&.grep(Method)&.first
          return method if method
          return block if Code.of(block)

          literal = block.inspect[/\(&:(.+)\) \(lambda\)>\z/, 1]
          literal ? literal.delete_prefix('"').delete_suffix('"').to_sym : block
        end

        # What a translation assumes about a value.
        def fingerprint(value)
          case value
          when Float, Integer, NDArray, Array, true, false, String then :capture
          when nil, Symbol, Module then [value]
          when Proc then [Code.of(value), value.lambda?]
          when Method then [Code.of(value) || value.source_location, value.owner, value.original_name]
          when Range then [Range, value.exclude_end?]
          else CLASS.bind_call(value)
          end
        end

        def follow(from, action, key)
          case action
          when :local then from.local_variable_get(key)
          when :binding then from.binding
          when :call then SEND.bind_call(from, *key)
          when :constant then key.call
          when :method then LOOKUP.bind_call(from, key)
          when :public_method then PUBLIC_LOOKUP.bind_call(from, key)
          when :visibility then visibility(from, key)
          when :nested_in then nested_in?(from, key) ? :same : :other
          when :instance_variable then INSTANCE_VARIABLE.bind_call(from, key)
          when :unwrap then unwrap(from)
          else key
          end
        end

        # `self` mostly tells, since a class's copy is not its subclass, and that spares a slow `eval`.
        def nested_in?(binding, modules)
          inner = modules.fetch(0)
          inner.equal?(binding.receiver) || (inner.is_a?(Class) && KIND_OF.bind_call(binding.receiver, inner)) ||
            binding.eval(NESTING) == modules
        end

        def visibility(object, name)
          :public if PUBLIC_LOOKUP.bind_call(object, name)
        rescue NameError
          PROTECTED_METHODS.bind_call(object).include?(name) ? :protected : :private
        end
      end

      attr_reader :core_methods

      def initialize(root)
        @root = References.fingerprint(root)
        @steps = []
        @fixed = [nil]
        @captured = []
        @core_methods = CoreMethods.new
      end

      # Returns the step's number. The block itself is number 0. The library's own constants are fixed, as is all that
      # is reached from them, so those steps are never walked again.
      def add(from, action, key, value, fixed:)
        fixed ||= from.positive? && @steps.none? { |number, *| number == from }
        @steps << [@fixed.size, from, action, key, References.fingerprint(value)] unless fixed
        @fixed.push(fixed ? value : nil).size - 1
      end

      # Returns the number of the capture that `step` leads to.
      def capture(step, site)
        @captured.index { |known, _| known == step } || (@captured.push([step, site]).size - 1)
      end

      def captures(values) = @captured.map { |step, site| Captures.convert(values[step], site, @core_methods) }

      # The captures of `root`, or nil if it needs another translation.
      def replay(root)
        values = walk(root)
        captures(values) if values && core_methods.unchanged?
      end

      private

      def walk(root)
        # A Proc was looked up by its code.
        return unless root.is_a?(Proc) ? @root[1] == root.lambda? : @root == References.fingerprint(root)

        values = [*@fixed]
        values[0] = root
        place = 0
        while (step = @steps[place])
          number, from, action, key, expected = step
          values[number] = value = References.follow(values[from], action, key)
          return unless action == :binding || expected == References.fingerprint(value)

          place += 1
        end
        values
      rescue NameError, KeyError
        nil # Translating again reports what has gone, with its line.
      end
    end
  end
end
