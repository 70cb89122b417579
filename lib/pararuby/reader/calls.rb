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
        return on_value(data.name, receiver, arguments) if known.nil? || known.identity.nil?
        return on_string(known, data.name, arguments) if known.literal?(String)

        on_object(receiver, known, data.name, arguments, to_self: data.to_self?)
      end

      def yield_to(block, data)
        @exit = translation.program.label
        arguments = Arguments.new(stack.pop(data.count), keywords: data.keywords, splat: data.splat?)
        block ? invoke(block, arguments, yielding: true) : fail_with([LocalJumpError, "no block given (yield)"])
      end

      # Calls a block, a Proc, a Method or a Symbol.
      def invoke(callable, arguments, yielding: false, receiver: nil)
        target = callable.value
        return core_call(target, arguments) if target.is_a?(Symbol)

        if target.is_a?(Method) && built_in?(target)
          return LibraryCalls.new(self).call(target, receiver || translation.member(callable, :receiver), arguments)
        end

        function, result = translation.function(callable, arguments, frame&.callers || [], yielding:, receiver:)
        stack.push(:call, arguments.operands, known: [result], numbers: [@exit, arguments.splat? ? 1 : 0, function],
                                              name: target.is_a?(Method) ? target.name : :call)
      end

      # A method that the compiler implements. `survey` is from CoreMethods.
      def intrinsic(name, arguments, survey = [0, 0, 0])
        block = arguments.block
        function = block ? translation.block_function(block, stack, @scope, frame&.callers || []) : -1
        stack.push(:send, arguments.operands, name:, numbers: [@exit, arguments.splat? ? 1 : 0, function, *survey])
      end

      # Ends the basic block. What Ruby compiled after the call goes into one that nothing reaches.
      def fail_with(raises)
        stack.emit(:raise, name: :raise, raises:)
        stack.function.switch_to(stack.function.add_block(0))
        stack.push_literal(nil)
      end

      private

      def built_in?(method) = !Translation.user_code?(method) || (@scope.library? && LibraryCalls.function?(method))

      def core_call(name, arguments)
        intrinsic(name, arguments, translation.references.core_methods.survey(name, @scope))
      end

      def take_block(data)
        code = data.block
        writer = frame
        return translation.inner_block(InnerBlock.new(Code.new(code), writer, @exit)) if writer && code.is_a?(Array)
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
          others = operands.take(operands.size - 1)
          core_call(name, arguments.with([receiver, *others], block: stack.rely_on(last, name)))
        elsif arguments.keywords.empty?
          core_call(name, arguments.with([receiver, *operands]))
        else
          with_keywords(name, receiver, arguments)
        end
      end

      # The compiler takes `step(to: 9, by: 2)` as `step(9, 2)`.
      def with_keywords(name, receiver, arguments)
        unknown = name == :step ? arguments.keywords - %i[by to] : arguments.keywords
        raise Unsupported, "`#{name}` with `#{unknown.first}:` is not supported in a block" unless unknown.empty?

        limit = arguments.keyword(:to) || arguments.positional.first
        kept = [receiver, limit, arguments.keyword(:by)].map { |operand| operand && stack.keep(operand) }
        operands = kept.zip(stack.aside([nil, nil, 1])).map { |given, default| given || default }
        core_call(:step, arguments.with(operands.compact))
      end

      def on_string(known, name, arguments)
        stack.push_reference(translation.follow(nil, :literal, known.value), :string)
        core_call(name, arguments.with([stack.pop_one, *arguments.operands]))
      end

      def on_object(receiver, known, name, arguments, to_self: true)
        case known.value
        when InnerBlock, Symbol
          return on_value(name, receiver, arguments) unless LibraryCalls::INVOCATIONS.include?(name)
          return on_value(name, receiver, arguments) if known.value.is_a?(Symbol) && name != :call

          callable = known
        else
          callable = find_method(known, name, to_self:)
          return call_hidden(receiver, known, name) unless to_self || visible?(known, callable)

          return on_any_object(receiver, known, name, arguments) if universal?(callable.value, known.value)
        end
        stack.rely_on(receiver, name)
        invoke(callable, arguments, receiver: known)
      end

      def visible?(known, callable)
        case visibility_of(known, callable.value.name)
        when :public then true
        when :protected then callable.value.owner === @scope.receiver.value # rubocop:disable Style/CaseEquality
        else false
        end
      end

      # Only the lookup of a public method notices by itself when that changes.
      def visibility_of(known, name)
        return :public if References.visibility(known.value, name) == :public

        translation.follow(known, :visibility, name).value
      end

      def call_hidden(receiver, known, name)
        stack.rely_on(receiver, name)
        fail_with([NoMethodError, "#{visibility_of(known, name)} method `#{name}` called for #{describe(known.value)}"])
      end

      def describe(object) = (object in Module) ? object.to_s : "an instance of #{References::CLASS.bind_call(object)}"

      # Ruby's own `!=` and `===` go by `==`, which may be the user's.
      def on_any_object(receiver, known, name, arguments)
        by_users_equality = %i[!= ===].include?(name) && !CoreMethods.core?(find_method(known, :==).value)
        return on_value(name, receiver, arguments) unless by_users_equality

        on_object(receiver, known, :==, arguments)
        (name == :!= ? 1 : 2).times { core_call(:!, Arguments.new(stack.pop)) }
      end

      def universal?(method, object)
        UNIVERSAL.include?(method.name) && CoreMethods.core?(method) &&
          !(method.name == :=== && (object.is_a?(Module) || object.is_a?(Proc) || object.is_a?(Method)))
      end

      def find_method(known, name, to_self: true)
        if @scope.method_of(known.value, name).owner.is_a?(Refinement)
          raise Unsupported, "`#{name}` comes from a refinement, which is not supported; make it a plain method"
        end

        must_be_public = !to_self && References.visibility(known.value, name) == :public
        translation.follow(known, must_be_public ? :public_method : :method, name)
      rescue NameError
        raise Unsupported, "undefined #{"local variable or " unless known.value in Module}method `#{name}` " \
                           "for #{describe(known.value)}"
      end
    end
  end
end
