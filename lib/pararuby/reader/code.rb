# frozen_string_literal: true

module ParaRuby
  module Reader
    # The bytecode of one block or method, cut into runs that are entered only at the top.
    class Code
      # Slots count down from the last local, past the three words of Ruby's own frame data.
      FRAME_WORDS = 3

      # One Code per instruction sequence, which goes with its kernels when the sequence does. Before Ruby 3.3
      # there is no map with weak keys alone, but the sequence can hold it.
      KEPT = (ObjectSpace.const_get(:WeakKeyMap).new if ObjectSpace.const_defined?(:WeakKeyMap))

      def self.of(callable)
        iseq = RubyVM::InstructionSequence.of(callable)
        return unless iseq
        return KEPT[iseq] ||= new(iseq.to_a, iseq) if KEPT

        iseq.instance_variable_get(:@pararuby_code) || iseq.instance_variable_set(:@pararuby_code, new(iseq.to_a, iseq))
      end

      attr_reader :path, :line, :locals, :variants, :stack_size

      def initialize(array, iseq = nil)
        @stack_size = array[4][:stack_max]
        @path = array[6]
        @core = @path.start_with?("<internal:")
        @library = @path.start_with?(*UserBacktrace::LIBRARY_PATHS)
        @line, @type, @locals, @parameters, @catch_table, @body = array[8..]
        @outer_names = iseq && block? ? Bytecode.outer_names(iseq) : {}
        @variants = []
      end

      def block? = @type == :block

      # Ruby writes some of its core methods in Ruby.
      def core? = @core

      def library? = @library

      def library_block? = @library && block?

      # As `|a, b|` does, and in a proc `|a,|` and `|a, *rest|` too.
      def takes_several?(lambda:)
        required = %i[lead_num post_num].sum { |kind| parameters[kind] || 0 }
        lambda ? required > 1 : !parameters[:ambiguous_param0] && (required.positive? || parameters.key?(:opt))
      end

      def row_positions = @row_positions ||= Rows.positions(self)

      # `it` and the block of a `for` loop have one unnamed parameter, which Ruby 3.4 does not declare.
      def parameters
        undeclared = block? && @parameters.except(:ambiguous_param0).empty? && locals.first.is_a?(Integer)
        undeclared ? { lead_num: 1, ambiguous_param0: true } : @parameters
      end

      def local_at(slot) = locals.size - 1 - (slot - FRAME_WORDS)

      def outer_name(slot, level) = @outer_names.fetch([slot, level])

      # The line of a `rescue` or an `ensure`, which no instruction shows.
      def handler_line
        handler = @catch_table.find { |kind, *| %i[rescue ensure].include?(kind) }
        handler && (handler[1].last.grep(Integer).first || handler[1][8])
      end

      # Instructions by the label they start at, in order. Each run ends by jumping or leaving.
      def runs = @runs ||= cut(Bytecode.normalize(@body, line))

      private

      def cut(instructions)
        targets = instructions.filter_map { |step| step.operands.first if %i[jump branch].include?(step.name) }
        targets.concat(@parameters[:opt] || [])
        # @type var runs: runs
        runs = { start: [] }
        instructions.each_with_index.inject(runs[:start]) do |run, (step, position)|
          next append(run, step, runs, :"after_#{position}") unless step.name == :label

          label = step.operands.first
          targets.include?(label) ? append(run, Bytecode::Instruction.new(:jump, [label], step.line), runs, label) : run
        end
        runs
      end

      # Returns the run that the next instruction belongs to.
      def append(run, step, runs, following)
        step.operands << following if step.name == :branch
        run << step
        %i[jump branch leave].include?(step.name) ? runs[following] = [] : run
      end
    end
  end
end
