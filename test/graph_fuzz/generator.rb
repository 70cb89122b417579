# frozen_string_literal: true

require_relative "graph"

module GraphFuzz
  # Makes the graph of a seed. Compiling takes most of the time, so DRAWS neighbouring seeds have one structure, and
  # with it most of their kernels. Structures take turns at being built around each operation.
  class Generator
    DRAWS = 20
    # A structure is tried out on a draw of this size, to learn the dtype and the rank of each step.
    TRIAL = Graph.new(steps: [], size: 12, seed: 0, edgy: false, placement: nil)
    AFTERWARDS = [:compute, :compute, :look, :free, *[nil] * 10].freeze
    MOST_TRIES = 10

    def initialize(operations, placements)
      @sources, @operations = operations.map { Operations[_1] }.partition(&:source?)
      @placements = placements
      @structures = Hash.new { |known, number| known[number] = structure(number) }
    end

    def graph(seed)
      random = Random.new(seed)
      Graph.new(steps: @structures[seed / DRAWS], size: Sizes.size(random), seed: seed + 1, edgy: random.rand(5).zero?,
                placement: @placements[seed % @placements.size])
    end

    private

    def structure(number)
      random = Random.new(number)
      focus = @operations[number % @operations.size]
      loop do
        draft = Draft.new(random)
        draft.add(weighted(@sources, random))
        extend_draft(draft, random.rand(0..2), random)
        next unless draft.add(focus)

        extend_draft(draft, random.rand(0..3), random)
        return draft.steps
      end
    end

    def extend_draft(draft, count, random)
      count.times { MOST_TRIES.times.find { draft.add(weighted(@operations, random)) } }
    end

    def weighted(operations, random) = operations.max_by { random.rand**(1.0 / _1.weight) }

    # A structure that is being written.
    class Draft
      attr_reader :steps

      def initialize(random)
        @random = random
        @script = Script.new(TRIAL)
        @steps = []
      end

      # Gives nil unless the operation suits. Most steps go on from the last, and the others share an earlier result.
      def add(operation)
        arrays = @steps.map(&:seed).select { @script.operand(_1) }
        input = @random.rand(5).zero? ? pick(*arrays) : arrays.last
        step = Step.new(seed: @random.rand(2**32), operation: operation.name, input:, other: pick(*arrays, nil),
                        dtype:, rank: pick(1, 1, 2, 2, 3), afterwards: pick(*AFTERWARDS))
        result = @script.add(step)
        @steps << step.with(**(operation.source? ? {} : { dtype: result.dtype, rank: result.rank })) if result
      end

      private

      def pick(*options) = options.sample(random: @random)
      def scalar = pick(*Dtypes::SCALARS, :int64, :int64, :int64, :float64, :float64, :float32)
      def dtype = @random.rand(6).positive? ? scalar : [scalar, pick(scalar, scalar, [scalar, scalar])]
    end
  end
end
