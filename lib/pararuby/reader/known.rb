# frozen_string_literal: true

module ParaRuby
  module Reader
    # A Ruby object that the reader can see while it translates. Numbers and arrays are left to the
    # compiler; all else must be known, so that its members can be read and its methods followed.
    #
    # What is known of a variable is only what was last assigned to it. So the compiler, which
    # follows every path, confirms the `identity` wherever the reader relies on it.
    class Known
      # `step` says how References finds the object again; a literal has none.
      attr_reader :value, :identity, :step

      def initialize(value, identity, step = nil)
        @value = value
        @identity = identity
        @step = step
      end

      def literal?(kind) = step.nil? && value.is_a?(kind)
    end

    # A block or a lambda written inside the code that is being read. `exit` is the label that its
    # `break` leaves by.
    class InnerBlock
      attr_reader :code, :frame, :exit

      def initialize(code, frame, exit, lambda: false)
        @code = code
        @frame = frame
        @exit = exit
        @lambda = lambda
      end

      def lambda? = @lambda
    end

    # A variable of the program, and what is known of its value.
    Operand = Struct.new(:variable, :known)

    # The values at one call. The last of `operands` belong to `keywords`.
    class Arguments
      attr_reader :operands, :keywords, :block

      def initialize(operands, keywords: [], block: nil, splat: false)
        @operands = operands
        @keywords = keywords
        @block = block
        @splat = splat
      end

      def splat? = @splat

      def positional = operands.first(operands.size - keywords.size)

      def keyword(name) = keywords.index(name)&.then { |position| operands.fetch(position - keywords.size) }

      def with(operands, block: @block) = Arguments.new(operands, block:, splat: splat?)
    end
  end
end
