# frozen_string_literal: true

module ParaRuby
  module Reader
    # Reads one call of a block or a method into a function of the program. It has a private method
    # for each of Bytecode's instructions.
    class Frame
      # `callers` are the calls that led here, as far as they could recur.
      attr_reader :stack, :scope, :callers

      # `inner` is set for a block that is written inside another frame's code.
      def initialize(translation, code, scope, callers, inner: nil, strict: true)
        @translation = translation
        @code = code
        @scope = scope
        @callers = callers
        @inner = inner
        @strict = strict
        @stack = Stack.new(translation, code.path, code.line, code.locals.size, code.stack_size)
        @known = {}
        @entered = {}
        @waiting = {}
      end

      # Returns the function's number. Arguments that do not fit are the fault of the call's line.
      def read(arguments)
        @parameters = Parameters.new(@code, arguments, @strict)
        @block = arguments&.block
        @translation.blame(stack) do
          refuse_handlers
          start
          read_run((@code.runs.keys & @waiting.keys).fetch(0)) until @waiting.empty?
        end
        stack.function.finish(@parameters.targets.map { |local| variable(local) }, **@parameters.pattern)
      end

      # The block that `yield` calls here.
      def given_block
        inner = @inner
        return inner.frame.given_block if inner
        return @block unless @code.block?

        raise Unsupported, "`yield` cannot reach the block of the method around this one; " \
                           "take it as `&block` and write `block.call(x)`"
      end

      protected

      # The frame that has the variable, or its name if it is from outside all of them.
      def owner_of(slot, level)
        return self if level.zero?

        @inner&.frame&.owner_of(slot, level - 1) || @code.outer_name(slot, level)
      end

      def local(slot) = @code.local_at(slot).then { |local| Operand.new(variable(local), @known[local]) }

      def remember(slot, known)
        @known[@code.local_at(slot)] = (known if known&.identity)
      end

      def return_label
        return stack.function.label if @strict

        @inner&.frame&.return_label || raise(Unsupported, "`return` cannot leave the block; use `next`")
      end

      private

      def variable(local) = stack.function.first_local + local

      def refuse_handlers
        line = @code.handler_line
        return unless line

        stack.line = line
        raise Unsupported, "`rescue` and `ensure` are not supported; test for the case with `if`"
      end

      def start
        @known = @parameters.known.select { |_, known| known&.identity }
        @parameters.defaults.each { |local, value| preset(local) { stack.push_literal(value) } }
        block = @block
        local = @parameters.block_local
        preset(local) { stack.push_object(block) } if block && local
        jump(@parameters.entry)
      end

      def preset(local)
        yield
        set_local(@code.local_at(0) - local, 0)
      end

      def read_run(label)
        stack.restore(@waiting.fetch(label))
        @waiting.delete(label)
        stack.function.switch_to(@entered.fetch(label))
        @code.runs.fetch(label).each do |instruction|
          stack.line = instruction.line
          __send__(instruction.name, *instruction.operands)
        end
      end

      def block_at(label)
        @entered[label] ||= stack.function.add_block((@waiting[label] = stack.snapshot).size)
      end

      def literal(value) = stack.push_literal(value)

      def receiver = stack.push_reference(scope.receiver, :self)

      def instance_variable(name)
        stack.push_reference(@translation.follow(scope.receiver, :instance_variable, name), name)
      end

      def constant(name)
        owner = stack.rely_on(stack.pop_one, name)
        raise Unsupported, "the module that holds #{name} must be known before the block runs" unless owner

        stack.push_reference(owner.value ? @translation.member(owner, :const_get, name) : scope.constant(name), name)
      end

      def get_local(slot, level)
        owner = owner_of(slot, level)
        return stack.push_copies([owner.local(slot)]) if owner.is_a?(Frame)

        stack.push_reference(scope.outer_variable(owner), owner)
      end

      def set_local(slot, level)
        frame = owner_of(slot, level)
        unless frame.is_a?(Frame)
          raise Unsupported, "assigning to `#{frame}`, a variable from outside the block, is not supported: " \
                             "#{Advice::ASSIGNMENT}. If it is a temporary, rename it"
        end

        value = stack.pop_one
        frame.remember(slot, value.known)
        stack.emit(:assign, [value], targets: [frame.local(slot).variable])
      end

      def shuffle(count, positions)
        taken = stack.pop(count)
        stack.push_copies(positions.map { |position| taken.fetch(position) }) unless positions.empty?
      end

      def tuple(count) = stack.push(:tuple, stack.pop(count))

      def range(exclusive) = stack.push(:range, stack.pop(2), numbers: [exclusive ? 1 : 0])

      def unpack(count, splat, from_end)
        known = Array.new(splat ? count + 1 : count)
        stack.push(:unpack, stack.pop, known:, numbers: [from_end ? 0 : count, splat ? 1 : 0])
      end

      def splat(count) = calls.intrinsic(:"Array.splat", Arguments.new(stack.pop(count)))

      def keyword_given(position) = literal(@parameters.keyword_given?(position))

      def call(data) = calls.call(data)

      def yield_to_block(data) = calls.yield_to(given_block, data)

      def calls = @calls ||= Calls.new(@translation, stack, scope, self)

      def jump(label) = stack.emit(:jump, numbers: [block_at(label)])

      def branch(label, test, following)
        condition = stack.pop
        successors = [block_at(label), block_at(following)]
        successors.reverse! if test == :branchunless
        stack.emit(test == :branchnil ? :branch_if_nil : :branch, condition, numbers: successors)
      end

      def leave(how)
        result = stack.pop_one
        label = label_for(how)
        @translation.results[label] ||= result.known if result.known&.identity
        stack.emit(:escape, [result], numbers: [label])
      end

      def label_for(how)
        return return_label if how == :return
        return stack.function.label if how == :next || (how == :break && @strict)

        (@inner&.exit if how) ||
          raise(Unsupported, "`break` can only leave a loop inside the block; use `next` to finish an element")
      end

      def unsupported(name) = raise(Unsupported, Advice.for_instruction(name))
    end
  end
end
