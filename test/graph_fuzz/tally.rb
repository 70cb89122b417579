# frozen_string_literal: true

require_relative "../fuzz/tally"

module GraphFuzz
  # The verdicts of a campaign, by seed. A run that mostly skips or raises proves little, so those have limits too.
  class Tally < Fuzz::Tally
    MOST_SKIPPED = 0.08
    MOST_LEFT_OUT = 0.15
    MOST_RAISING = 0.2
    MOST_EXCUSED = 0.03
    # Of the graphs whose work the partitioner dealt out.
    LEAST_SPREAD = 0.1
    # Fewer graphs say nothing about shares.
    FEWEST = 100

    def initialize(verdicts, generator)
      super(verdicts)
      @structures = verdicts.keys.map { generator.graph(_1).outline }.uniq.size
    end

    # How many of the graphs that agreed had this operation.
    def runs(operation) = @elements[[:ran, operation]]

    def problems
      graphs = @verdicts.size
      shares = {
        "too many graphs were skipped" => @elements[:skipped] + of_kind(:ruby_failed).size > MOST_SKIPPED * graphs,
        "too many steps were left out" => @elements[:left_out] > MOST_LEFT_OUT * @elements[:steps],
        "too many graphs raise" => @elements[:error] > MOST_RAISING * graphs,
        "too many overflows were excused" => @elements[:overflow] > MOST_EXCUSED * graphs,
        "too few graphs ran on several workers" => planned(:spread) < LEAST_SPREAD * planned(:placed)
      }
      { "ParaRuby and Ruby disagree" => mismatches.any?, **(graphs < FEWEST ? {} : shares) }.select { _2 }.keys
    end

    def to_s
      agreed = of_kind(:agreed)
      [
        "#{@verdicts.size} graphs of #{@structures} distinct structures: #{agreed.size} agreed " \
        "(#{agreed.values.map(&:detail).uniq.size} distinct scripts), #{mismatches.size} mismatched",
        "#{@elements[:value]} equal values, #{@elements[:error]} equal errors, #{@elements[:overflow]} excused",
        "#{@elements[:left_out]} of #{@elements[:steps]} steps left out, #{@elements[:skipped]} graphs skipped, " \
        "#{@elements[:compilations]} compilations",
        *spread, *groups(mismatches, &:kind), *groups(of_kind(:ruby_failed)) { _1.detail.lines.first.chomp }
      ].join("\n")
    end

    private

    def planned(count) = %i[planned scattered].sum { @elements[[count, _1]] }

    def spread
      return if planned(:placed).zero?

      "on several workers: #{planned(:spread)} of #{planned(:placed)} by the partitioner, " \
        "#{@elements[%i[spread even]]} of #{@elements[%i[placed even]]} shared evenly"
    end
  end
end
