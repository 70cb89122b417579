# frozen_string_literal: true

require_relative "graph"

module GraphFuzz
  # Makes a graph smaller for as long as it fails in the same way. The block runs a graph and gives its Verdict.
  class Shrinker
    # A change of steps may cost some compiles, and another draw seldom does.
    MOST_TRIES = 400
    DRAWS_PER_SIZE = 4

    def initialize(graph, verdict, &run)
      @graph = graph
      @verdict = verdict
      @run = run
      @tried = {}
    end

    # Gives the smallest graph found, and its verdict.
    def shrink
      nil while fewer_steps.any? { adopt?(@graph.with(steps: _1)) } || smaller_draws.any? { adopt?(_1) }
      [@graph, @verdict]
    end

    private

    def steps = @graph.steps

    def fewer_steps
      candidates = steps.map { needed_for(_1, steps) } + steps.reverse.flat_map { simpler(_1) }
      candidates.uniq - [steps]
    end

    def needed_for(last, all)
      needed = [last.seed]
      all.reverse_each { needed.push(_1.input, _1.other) if needed.include?(_1.seed) }
      all.select { needed.include?(_1.seed) }
    end

    # With new data in the step's place, without the step, or without one of its options.
    def simpler(step)
      changes = [{ other: nil }, { afterwards: nil }]
      changes.unshift({ operation: :array, input: nil, other: nil }) if step.rank.positive?
      changed = changes.map { |change| steps.map { _1.equal?(step) ? step.with(**change) : _1 } }
      step.input ? [bypassed(step), *changed] : changed
    end

    def bypassed(step)
      detour = ->(seed) { seed == step.seed ? step.input : seed }
      (steps - [step]).map { _1.with(input: detour.call(_1.input), other: detour.call(_1.other)) }
    end

    def smaller_draws
      sizes = [1, 2, 3, 5, 9, 17, 33, 65, 129, 257, 1025, 4097, 16_385].select { _1 < @graph.size }
      sizes.product([*0...DRAWS_PER_SIZE]).map { |size, draw| @graph.with(size:, seed: @graph.seed + draw) }
    end

    def adopt?(candidate)
      return false if @tried.size >= MOST_TRIES || @tried.key?(candidate)

      verdict = @tried[candidate] = @run.call(candidate)
      return false unless signature(verdict) == signature(@verdict)

      @graph = candidate
      @verdict = verdict
      true
    end

    def signature(verdict) = [verdict.kind, verdict.detail[/got \S+|\.dtype|\.shape/]]
  end
end
