# frozen_string_literal: true

require_relative "../fuzz/values"
require_relative "dtypes"

module GraphFuzz
  # The data of an array, as source that draws it. Integers are mostly small and Floats mostly quarters, so that there
  # are ties and that sums are exact.
  class Samples
    SPANS = [-9..9, -9..9, 1..9, 0..3, -2..2, -100..100, 1..1000].freeze
    SPECIAL = [0.0, -0.0, Float::NAN, Float::INFINITY, -Float::INFINITY].freeze
    LONGEST_LITERAL = 24

    def self.literal(value) = Fuzz::Values.literal(value)

    # With `edgy`, some values are at the ends of their dtype, not finite, or inexact.
    def initialize(random, edgy:)
      @random = random
      @edgy = edgy
    end

    # The source of an Array, and that Array. `element` is an expression of the Random `r`.
    def draw(count, element)
      source = "Random.new(#{@random.rand(1000)}).then { |r| Array.new(#{count}) { #{element} } }"
      values = instance_eval(source)
      [count > LONGEST_LITERAL ? source : Samples.literal(values), values]
    end

    def element(dtype)
      case dtype
      when Array then "[#{dtype.map { element(_1) }.join(", ")}]"
      when :bool then "r.rand < #{pick([0.5, 0.5, 0.5, 0.1, 0.9, 0.002, 0.998])}"
      when *Dtypes::FLOATS then float
      else integer(Dtypes::RANGES.fetch(dtype))
      end
    end

    private

    def pick(options) = options.sample(random: @random)

    def sometimes(edges, usual)
      "r.rand(#{pick([2, 8, 100])}) == 0 ? #{Samples.literal(edges)}.sample(random: r) : #{usual}"
    end

    def integer(limits)
      span = pick(SPANS)
      usual = "r.rand(#{span.begin.clamp(limits)}..#{span.end.clamp(limits)})"
      return usual unless @edgy

      edges = [limits.begin, limits.end, limits.end - 1, limits.end / 2 + 1]
      pick(["r.rand(#{limits})", sometimes(edges.sample(2, random: @random), usual)])
    end

    def float
      usual = "r.rand(#{pick(SPANS)}) / 4.0"
      return usual unless @edgy

      special = sometimes(SPECIAL.sample(@random.rand(1..3), random: @random), usual)
      pick([special, special, special, sometimes([0.0, -0.0], usual), "r.rand(-9.0..9.0)",
            sometimes([2.0**60, -1e30, 1e-30], usual)])
    end
  end
end
