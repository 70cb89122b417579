# frozen_string_literal: true

module ParaRuby
  module Reader
    # Decides what each call means. One on a number or an array is left to the compiler; one on any
    # other object is followed into the user's code or read as a member.
    class Calls
      CLASS_TESTS = %i[is_a? kind_of? instance_of?].freeze
      FOLDS = %i[reduce inject].freeze
      # The compiler answers these for any object.
      UNIVERSAL = %i[nil? ! == != === equal? eql? itself].freeze

      attr_reader :translation, :stack, :frame

      # There is no frame around a block made from a Symbol or a core Method.
      def initialize(translation, stack, scope, frame = nil)
        @translation = translation
        @stack = stack
        @scope = scope
        @frame = frame
        @exit = 0
      end

      def call(data)
        @exit = translation.program.label
        block = take_block(data)
        arguments = Arguments.new(stack.pop(data.count), keywords: data.keywords, block:, splat: data.splat?)
        receiver = stack.pop_one
        known = receiver.known
        return on_value(data.name, receiver, arguments) unless known&.identity
        return on_string(known, data.name, arguments) if known.literal?(String)

        on_object(receiver, known, data.name, arguments)
      end

      def yield_to(block, data)
        @exit = translation.program.label
        arguments = Arguments.new(stack.pop(data.count), keywords: data.keywords, splat: data.splat?)
        block ? invoke(block, arguments, yielding: true) : fail_with([LocalJumpError, "no block given (yield)"])
      end

      # Calls a block, a Proc, a Method or a Symbol.
      def invoke(callable, arguments, yielding: false, receiver: nil)
        target = callable.value
        return on_value(target, arguments.operands.first, arguments.with(arguments.operands.drop(1))) if
          target.is_a?(Symbol)
        return builtin(callable, receiver || translation.member(callable, :receiver), arguments) if
          target.is_a?(Method) && !Translation.user_code?(target)

        function, result = translation.function(callable, arguments, frame&.callers || [], yielding:, receiver:)
        stack.push(:call, arguments.operands, known: [result], numbers: [@exit, arguments.splat? ? 1 : 0, function],
                                              name: target.is_a?(Method) ? target.name : :call)
      end

      # A method that the compiler implements. `survey` is from CoreMethods.
      def intrinsic(name, arguments, survey = [0, 0])
        raise Unsupported, "`#{name}` takes no keywords in a block" unless arguments.keywords.empty?

        block = arguments.block
        function = block ? translation.block_function(block, stack, @scope, frame&.callers || []) : -1
        stack.push(:send, arguments.operands, name:, numbers: [@exit, arguments.splat? ? 1 : 0, function, *survey])
      end

      def core_call(name, arguments)
        intrinsic(name, arguments, translation.references.core_methods.survey(name, @scope))
      end

      # Ends the basic block. What Ruby compiled after the call goes into one that nothing reaches.
      def fail_with(raises)
        stack.emit(:raise, name: :raise, raises:)
        stack.function.switch_to(stack.function.add_block(0))
        stack.push_literal(nil)
      end

      private

      def take_block(data)
        code = data.block
        return translation.inner_block(InnerBlock.new(Code.new(code), frame, @exit)) if code.is_a?(Array)
        return unless code

        block = stack.rely_on(stack.pop_one, data.name)
        raise Unsupported, "what follows `&` must be a Symbol, a Proc or a Method" unless block

        block if block.value
      end

      def on_value(name, receiver, arguments)
        operands = arguments.operands
        last = operands.last
        if CLASS_TESTS.include?(name) && last
          LibraryCalls.new(self).class_test(stack.rely_on(last, name), receiver, exact: name == :instance_of?)
        elsif FOLDS.include?(name) && last&.known&.value.is_a?(Symbol) && !arguments.block
          core_call(name, arguments.with([receiver, *operands[...-1]], block: stack.rely_on(last, name)))
        else
          core_call(name, with_receiver(name, receiver, arguments))
        end
      end

      def with_receiver(name, receiver, arguments)
        given = arguments.keywords
        return Arguments.new([receiver, *arguments.operands], keywords: given, block: arguments.block, splat: arguments.splat?) unless
          name == :step && !given.empty? && (given - %i[by to]).empty?

        endless, one = stack.aside([nil, 1]) if stack.push_copies([receiver, *arguments.operands])
        stack.pop(arguments.operands.size + 1)
        limit = arguments.keyword(:to) || arguments.positional.first || endless
        arguments.with([receiver, limit, arguments.keyword(:by) || one])
      end

      def on_string(known, name, arguments)
        stack.push_reference(translation.follow(nil, :literal, known.value), :string)
        core_call(name, arguments.with([stack.pop_one, *arguments.operands]))
      end

      def on_object(receiver, known, name, arguments)
        object = known.value
        if InnerBlock === object # rubocop:disable Style/CaseEquality -- the user's object may have no `is_a?`
          return on_value(name, receiver, arguments) unless LibraryCalls::INVOCATIONS.include?(name)

          return invoke(stack.rely_on(receiver, name), arguments)
        end
        method = find_method(known, name)
        return on_value(name, receiver, arguments) if universal?(method.value, object)

        stack.rely_on(receiver, name)
        invoke(method, arguments, receiver: known)
      end

      def universal?(method, object)
        UNIVERSAL.include?(method.name) && CoreMethods.core?(method) &&
          !(method.name == :=== && (object.is_a?(Module) || object.is_a?(Proc) || object.is_a?(Method)))
      end

      def find_method(known, name)
        refined = @scope.method_of(known.value, name).owner.is_a?(Refinement)
        raise Unsupported, "`#{name}` comes from a refinement, which is not supported; make it a plain method" if refined

        translation.follow(known, :method, name)
      rescue NameError
        raise Unsupported, "undefined local variable or method `#{name}` for " \
                           "an instance of #{References::CLASS.bind_call(known.value)}"
      end

      def builtin(method, receiver, arguments) = LibraryCalls.new(self).call(method.value, receiver, arguments)
    end
  end
end
