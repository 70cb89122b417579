# frozen_string_literal: true

module ParaRuby
  module Reader
    # Calls to methods that have no bytecode to follow: Math, Kernel, Array.new, and the members of
    # a Struct, a Data, a Hash or an `attr_reader`.
    class LibraryCalls
      INVOCATIONS = %i[call [] yield ===].freeze
      LOOKUPS = %i[[] fetch dig].freeze
      FUNCTIONS = { Array => %i[new try_convert], Integer => %i[sqrt], Native => %i[float_bits] }.freeze
      MATH = [Math, Math.singleton_class].freeze
      KERNELS = [Kernel, Kernel.singleton_class].freeze
      KERNEL = { loop: :core_function, raise: :raise_error, fail: :raise_error, lambda: :closure, proc: :closure,
                 block_given?: :block_given, method: :method_object,
                 Integer: :core_function, Float: :core_function }.freeze

      # Whether the compiler implements a function of that name, which someone may have patched.
      def self.function?(method)
        object = method.receiver
        (object in Module) && (object == Math || FUNCTIONS[object]&.include?(method.name) || false)
      end

      def initialize(calls)
        @calls = calls
        @stack = calls.stack
        @translation = calls.translation
      end

      def call(method, receiver, arguments)
        name = method.original_name
        if MATH.include?(method.owner) || (Math.equal?(receiver.value) && Translation.user_code?(method))
          @calls.intrinsic(:"Math.#{name}", arguments)
        elsif KERNELS.include?(method.owner) && KERNEL.key?(name)
          __send__(KERNEL.fetch(name), name, receiver, arguments)
        elsif member?(method, receiver.value)
          member(receiver, [method.name], method.name)
        else
          on_instance(method, receiver, arguments)
        end
      end

      # `value.is_a?(tested)` and `tested === value`.
      def class_test(tested, value, exact: false)
        wanted = tested&.value
        raise Unsupported, "a class test needs a class that is known before the block runs" unless wanted.is_a?(Module)

        matches = CoreMethods::SAMPLES.map { |sample| exact ? sample.instance_of?(wanted) : sample.is_a?(wanted) }
        @stack.push_copies([value])
        @stack.push_literal(CoreMethods.bits(matches))
        @calls.intrinsic(:"Object.is_a?", Arguments.new(@stack.pop(2)))
      end

      private

      def on_instance(method, receiver, arguments)
        name = method.name
        object = receiver.value
        case object
        when Proc, Method then return @calls.invoke(receiver, arguments) if INVOCATIONS.include?(name)
        when Hash, Struct then return keyed_member(receiver, name, arguments.operands) if LOOKUPS.include?(name)
        when Module
          return class_test(receiver, arguments.operands.fetch(0)) if name == :===
          return @calls.intrinsic(:"#{object}.#{name}", arguments) if FUNCTIONS[object]&.include?(name)
        end
        raise Unsupported, Advice.for_method((object in Module) ? object : method.owner, name)
      end

      # An `attr_reader` has a place in the user's source but no bytecode.
      def member?(method, object)
        return false unless method.arity.zero?
        return true if method.name == :class || (method.source_location && !Code.of(method))

        record = object.is_a?(Struct) || (RUBY_VERSION >= "3.2" && object.is_a?(Object.const_get(:Data)))
        record && object.class.members.include?(method.name)
      end

      def member(receiver, message, name) = @stack.push_reference(@translation.member(receiver, *message), name)

      def keyed_member(receiver, name, operands)
        keys = operands.map { |operand| @stack.rely_on(operand, name) }
        unless keys.all? { |key| key && (key.step.nil? || key.value.is_a?(Symbol)) }
          raise Unsupported, "a Hash or a Struct needs a literal key here; to look up by a number, use an Array"
        end

        member(receiver, [name, *keys.compact.map(&:value)], keys.first&.value.inspect.to_sym)
      end

      def core_function(name, _receiver, arguments) = @calls.intrinsic(:"Kernel.#{name}", arguments)

      def block_given(*) = @stack.push_literal(!@calls.frame&.given_block.nil?)

      def closure(name, _receiver, arguments)
        block = arguments.block&.value
        raise Unsupported, "`#{name}` needs a block written after it" unless block.is_a?(InnerBlock)

        made = InnerBlock.new(block.code, block.frame, nil, lambda: name == :lambda)
        @stack.push_object(@translation.inner_block(made))
      end

      def method_object(name, receiver, arguments)
        wanted = arguments.operands.map { |operand| @stack.rely_on(operand, name)&.value }
        raise Unsupported, "`method` needs a literal Symbol" unless wanted in [Symbol]

        @stack.push_object(@translation.follow(receiver, :method, wanted.first))
      end

      def raise_error(name, _receiver, arguments)
        given = arguments.operands.map { |operand| @stack.rely_on(operand, name)&.value }
        given.unshift(RuntimeError) if given.empty? || given.first.is_a?(String)
        error_class, *message = given
        unless error_class.is_a?(Class) && error_class <= Exception && (message in [] | [String])
          raise Unsupported, "`raise` takes a class and a literal message, as in `raise ArgumentError, \"negative\"`"
        end

        @calls.fail_with(given)
      end
    end
  end
end
