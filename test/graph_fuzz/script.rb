# frozen_string_literal: true

require_relative "operations"

module GraphFuzz
  # The Ruby source of a graph, and what plain Ruby says that its variables hold. A step is left out if the manual does
  # not say what it gives for this draw, and so are the steps that use it.
  class Script
    Names = Struct.new(:last) do
      def next = "v#{self.last += 1}"
    end

    # The name of each step's operation, unless it was left out.
    attr_reader :operations

    def initialize(graph)
      @graph = graph
      @names = Names.new(0)
      @lines = []
      @results = {}
      @operands = {}
      @unused = {}
      @operations = []
      graph.steps.each { add(_1) }
    end

    # Gives the step's result, or nil if it is left out.
    def add(step)
      operation = Operations[step.operation]
      input = operand(step.input)
      return unless operation.source? || (input && operation.takes?(input))

      writer = Writer.new(step, @graph, @names, operand(step.other))
      spoils = operation.errors == :strict && input.failure
      result = spoils ? spoiled(writer, operation, input) : writer.write(operation, *input)
      result && keep(step, writer, result)
    end

    # The result of an earlier step, if later ones can use it.
    def operand(seed) = @operands[seed]

    # The Tensors that the script reads at its end.
    def outputs = @results.select { |step, _| @unused.key?(step.seed) || step.afterwards == :look }.values.reverse

    # The errors of which the script must raise one. Of an array's, the one with the lowest index counts.
    def errors = outputs.flat_map { |tensor| tensor.elements.grep(Failure).first&.classes || [] }.uniq

    def may_overflow? = @may_overflow

    def source
      freed = @results.select { |step, _| step.afterwards == :free && !@unused.key?(step.seed) }.values
      [*@lines, *freed.map { "#{_1}.free" }].join("\n")
    end

    def to_s = [source, *outputs.map { _1.rank.zero? ? "p #{_1}" : "p #{_1}.to_a, #{_1}.dtype" }].join("\n")

    private

    # The call is written for an operand that has zeros in place of its failures, and must raise.
    def spoiled(writer, operation, input)
      zero = Dtypes.zero(input.dtype)
      mended = input.with(input.elements.map { _1.is_a?(Failure) ? zero : _1 }).tap { _1.name = input.name }
      result = writer.write(operation, mended)
      return if result.nil? || result.empty?

      Tensor.value(Failure.among([input.failure, result.failure])).tap { _1.name = result.name }
    end

    def keep(step, writer, result)
      @lines.concat(writer.lines)
      @operations << step.operation
      @may_overflow ||= writer.may_overflow?
      @unused.delete(step.input)
      @unused.delete(step.other) if writer.used_other?
      @unused[step.seed] = true
      if result.rank.positive? && result.elements.none?(Near)
        @operands[step.seed] = result
        @lines << "#{result}.compute" if step.afterwards == :compute && !result.failure
      end
      @results[step] = result
    end
  end
end
