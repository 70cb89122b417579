# frozen_string_literal: true

module ParaRuby
  module Reader
    # The untyped program, in the form that the compiler's program.h describes.
    class Program
      # Helpers are copied into each call, so this bounds the time that a block takes to compile.
      MAX_OPERATIONS = 50_000

      # One function, while it is written.
      class Function
        attr_reader :label, :first_local, :first_slot

        def initialize(program, site, locals, slots)
          @program = program
          @site = site
          @label = program.label
          @first_local = program.variables(locals + slots)
          @first_slot = @first_local + locals
          @end = @first_slot + slots
          @blocks = []
          @current = @blocks.fetch(add_block(0)).last
        end

        def add_block(stack_depth) = @blocks.push([stack_depth, []]).size - 1

        def switch_to(block)
          @current = @blocks.fetch(block).last
        end

        def emit(kind, site, targets:, operands:, numbers:, name:)
          @program.count_operation
          @current << [kind, site, targets, operands, numbers, name]
        end

        # Adds the function to the program and returns its number.
        def finish(targets, lead:, splat: false, strict: true, spreads: false)
          @program.add([@site, label, first_local, first_slot, @end, targets, lead, splat, strict, spreads, @blocks])
        end
      end

      def initialize
        @functions = []
        @variables = 0
        @labels = 0
        @operations = 0
      end

      def to_a = [@variables, @functions, CoreMethods::CAREFUL_FDIV, CoreMethods::LOG_BY_LOG2]

      def add(function) = @functions.push(function).size - 1

      def label = @labels += 1

      # Returns the first of `count` new variables.
      def variables(count) = (@variables += count) - count

      def count_operation
        return if (@operations += 1) <= MAX_OPERATIONS

        raise Unsupported, "the block is too large: with its helpers it has over #{MAX_OPERATIONS} operations"
      end
    end
  end
end
