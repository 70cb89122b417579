# frozen_string_literal: true

module ParaRuby
  module Reader
    # Ruby's operand stack while one function is read. Each slot is a variable of the program, so
    # paths that meet need no copying. It writes the operations that put values there.
    class Stack
      # Room for the values that one instruction of Ruby's holds off the stack.
      SPARE_SLOTS = 4
      LITERAL_BITS = 127

      attr_reader :function, :path
      attr_accessor :line

      def initialize(translation, path, line, locals, slots)
        @translation = translation
        @path = path
        @line = line
        @function = Program::Function.new(translation.program, site(:block), locals, slots + SPARE_SLOTS)
        @known = []
      end

      def site(name, raises = nil) = Site.id(path, line, name, raises)

      def pop(count = 1)
        first = function.first_slot + @known.size - count
        @known.pop(count).each_with_index.map { |known, position| Operand.new(first + position, known) }
      end

      def pop_one = pop.fetch(0)

      # Writes an operation whose results go on the stack; the first of several ends up on top.
      def push(kind, operands = [], known: [nil], numbers: [], name: :"")
        first = function.first_slot + @known.size
        targets = [*first...(first + known.size)]
        @known.concat(known)
        emit(kind, operands, targets: kind == :unpack ? targets.reverse : targets, numbers:, name:)
      end

      def emit(kind, operands = [], targets: [], numbers: [], name: :"", raises: nil)
        function.emit(kind, site(name, raises), targets:, operands: operands.map(&:variable), numbers:, name:)
      end

      def push_copies(operands) = push(:copy, operands, known: operands.map(&:known))

      def push_literal(value)
        plain = [Known.new(value, nil)]
        case value
        when nil then push(:nil, known: plain, numbers: [1])
        when true, false then push(:bool, numbers: [value ? 1 : 0])
        when Integer then push(:integer, known: plain, numbers: halves(value))
        when Float then push(:float, numbers: [value].pack("D").unpack("q"))
        when Array then push(:tuple, aside(value))
        when Range then push(:range, aside([value.begin, value.end]), numbers: [value.exclude_end? ? 1 : 0])
        when Numeric then raise Unsupported, "#{value.class} numbers are not supported; use Floats"
        else push_object(@translation.literal(value))
        end
      end

      # Pushes something from outside the block, which the user calls `name`.
      def push_reference(known, name)
        case known.value
        when nil then push(:nil, numbers: [0])
        when Range then push_range(known, name)
        when Proc then push_object(@translation.unwrap(known))
        when Integer, Float, true, false, Array, String, NDArray
          push(:capture, numbers: [@translation.references.capture(known.step || 0, site(name))])
        when Numeric then raise Unsupported, "`#{name}` is a #{known.value.class}; convert it with `to_f` first"
        else push_object(known)
        end
      end

      def push_object(known)
        push(:object, known: [known], numbers: [known.identity, known.value.is_a?(InnerBlock) ? 1 : 0])
      end

      # What is known of `operand`, which the compiler will confirm.
      def rely_on(operand, name)
        known = operand.known
        emit(:expect, [operand], numbers: [known.identity], name:) if known&.identity
        known
      end

      # What stays known where paths meet. The compiler cannot confirm a number.
      def snapshot = @known.map { |known| known if known&.identity }

      def restore(snapshot)
        @known = snapshot.dup
      end

      # The values in variables of their own, leaving the stack as it is.
      def aside(values)
        values.map do |value|
          push_literal(value)
          keep(pop_one)
        end
      end

      # A copy that outlives the operand's slot.
      def keep(operand)
        variable = @translation.program.variables(1)
        emit(:copy, [operand], targets: [variable])
        Operand.new(variable, operand.known)
      end

      private

      def push_range(known, name)
        %i[begin end].each { |bound| push_reference(@translation.member(known, bound), name) }
        push(:range, pop(2), numbers: [known.value.exclude_end? ? 1 : 0])
      end

      def halves(integer)
        raise Unsupported, "#{integer} does not fit in 64 bits; use a Float" if integer.bit_length > LITERAL_BITS

        [integer >> 64, integer & ((1 << 64) - 1)]
      end
    end
  end
end
