# frozen_string_literal: true

module ParaRuby
  module Reader
    # One reading of a block and all that it calls. It alone holds the user's objects, so none is
    # kept once it is over.
    class Translation
      MAX_CALL_DEPTH = 48

      def self.user_code?(callable) = Code.of(callable)&.core? == false

      # `results` is what is known of the value that leaves by each label.
      attr_reader :program, :references, :results

      def initialize(callable)
        @program = Program.new
        @references = References.new(callable)
        @values = [callable]
        @results = {}
        @followed = {}
        @literals = {}
        @identities = 0
        @depth = 0
        @root = known(callable, 0)
      end

      # Returns the program as arrays.
      def run
        place = Site.fetch(Site.of_caller(:block))
        stack = Stack.new(self, place.path, place.line, 0, 0)
        scope = Scope.new(self, Known.new(proc {}, nil))
        blame(stack) { block_function(@root, stack, scope, []) }
        program.to_a
      end

      def captures = references.captures(@values)

      # Turns what goes wrong into a CompileError at the line that `stack` is reading.
      def blame(stack)
        yield
      rescue Unsupported => e
        raise Site.fetch(stack.site(:block)).compile_error(e.message), cause: nil
      end

      # The object that one more step leads to.
      def follow(from, action, key, fixed: false)
        from = follow(nil, :literal, from.value) if from && !from.step
        step = from&.step || 0
        @followed[[step, action, key]] ||= begin
          value = References.follow(@values[step], action, key)
          @values << value
          known(value, references.add(step, action, key, value, fixed:))
        end
      rescue NameError, KeyError => e
        raise Unsupported, e.message.lines.fetch(0, "").chomp
      end

      def member(from, *message) = follow(from, :call, message)

      def unwrap(block) = block.value.lambda? ? follow(block, :unwrap, nil) : block

      # Symbols are the only objects that are equal just when their identities are.
      def literal(value)
        @literals[value] ||= Known.new(value, value.is_a?(Symbol) ? -next_identity : next_identity)
      end

      def inner_block(block) = Known.new(block, next_identity)

      # Reads a copy of `callable` for one call. Returns its number, and what is known of its result.
      def function(callable, arguments, callers, yielding: false, receiver: nil)
        raise Unsupported, "calls are nested over #{MAX_CALL_DEPTH} deep" if (@depth += 1) > MAX_CALL_DEPTH

        frame = frame_for(unguarded(callable, arguments&.block), callers, yielding, receiver)
        number = frame.read(arguments)
        @depth -= 1
        [number, results[frame.stack.function.label]]
      end

      # A function for a block that the compiler will call with any number of values.
      def block_function(callable, caller_stack, scope, callers)
        target = callable.value
        forwards = target.is_a?(Symbol) || (target.is_a?(Method) && !Translation.user_code?(target))
        return function(callable, nil, callers, yielding: true).first unless forwards

        stack = Stack.new(self, caller_stack.path, caller_stack.line, 1, 1)
        arguments = Arguments.new([Operand.new(stack.function.first_local, nil)], splat: true)
        Calls.new(self, stack, scope).invoke(callable, arguments)
        stack.emit(:escape, stack.pop, numbers: [stack.function.label])
        stack.function.finish([stack.function.first_local], lead: 0, splat: true)
      end

      private

      def next_identity = @identities += 1

      def known(value, step)
        Known.new(value, (value in Symbol) ? literal(value).identity : next_identity, step)
      end

      def frame_for(callable, callers, yielding, receiver)
        case (target = callable.value)
        when InnerBlock
          callers = yielding ? target.frame.callers : enter(callers, target, "a lambda")
          Frame.new(self, target.code, target.frame.scope, callers, inner: target, strict: target.lambda?)
        when Method then method_frame(callable, callers, receiver || member(callable, :receiver))
        when Proc then proc_frame(callable, callers)
        else raise Unsupported, "what follows `&` must be a Symbol, a Proc or a Method"
        end
      end

      def unguarded(callable, block)
        return callable unless (callable.value in Method) && (body = Strict.body_of(callable.value))
        raise Unsupported, "#{callable.value.name} takes no block" if block && !callable.value.parameters.assoc(:block)

        follow(member(callable, :receiver), :method, body)
      end

      def method_frame(callable, callers, receiver)
        name = "`#{callable.value.name}`"
        code = user_code(callable.value)
        raise Unsupported, "#{name} was made by define_method, which hides what it captures; use `def`" if code.block?

        call = [code, References::IDENTITY.bind_call(receiver.value)]
        Frame.new(self, code, Scope.new(self, callable, receiver, library: code.library?), enter(callers, call, name))
      end

      def proc_frame(callable, callers)
        block = callable.value
        code = user_code(block)
        scope = Scope.new(self, callable, library: code.library?)
        Frame.new(self, code, scope, enter(callers, block, "a lambda"), strict: block.lambda?)
      end

      def user_code(callable)
        code = Code.of(callable)
        return code if code && !code.core?

        raise Unsupported, "a composed, curried or built-in Proc has no code to read; call its parts from a block"
      end

      def enter(callers, call, name)
        return [*callers, call] unless callers.include?(call)

        raise Unsupported, "#{name} calls itself, and recursion is not supported; write it as a loop"
      end
    end
  end
end
