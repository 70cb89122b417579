# frozen_string_literal: true

module Fuzz
  # The verdicts of a campaign, by seed. A run that is mostly refusals or excuses proves little, so
  # those have limits too.
  class Tally
    MOST_REFUSED = 0.03
    MOST_RUBY_FAILED = 0.03
    MOST_EXCUSED = 0.15
    MOST_RAISING = 0.2

    def initialize(verdicts)
      @verdicts = verdicts
      @elements = Hash.new(0).merge(*verdicts.values.filter_map(&:elements)) { |_, left, right| left + right }
    end

    def mismatches = @verdicts.select { |_, verdict| verdict.mismatch? }
    def refusals = of_kind(:refused)
    def too_many_refusals? = refusals.size > MOST_REFUSED * @verdicts.size

    # Why the campaign fails, if it does.
    def problems
      # A few programs say nothing about shares of their elements.
      elements = [@elements.values.sum, 5000].max
      {
        "ParaRuby and Ruby disagree" => mismatches.any?,
        "too many blocks were refused" => too_many_refusals?,
        "Ruby could not run too many blocks" => of_kind(:ruby_failed).size > MOST_RUBY_FAILED * @verdicts.size,
        "too many elements were excused" => excuses.values.sum > MOST_EXCUSED * elements,
        "too many elements raise" => @elements[:error] > MOST_RAISING * elements
      }.select { |_, failed| failed }.keys
    end

    def to_s
      [
        "#{@verdicts.size} blocks: #{of_kind(:agreed).size} agreed, #{mismatches.size} mismatched, " \
        "#{refusals.size} refused, #{of_kind(:ruby_failed).size} that Ruby hung or failed on",
        "#{@elements.values.sum} elements: #{@elements[:value]} equal values, #{@elements[:error]} equal errors, " \
        "#{excuses.values.sum} excused (#{excuses.map { _1.join(" ") }.join(", ")})",
        *groups(mismatches, &:kind),
        *groups(refusals) { "refused: #{_1.signature.last}" },
        *groups(of_kind(:ruby_failed)) { _1.detail.lines.first.chomp }
      ].join("\n")
    end

    private

    def of_kind(kind) = @verdicts.select { |_, verdict| verdict.kind == kind }
    def excuses = @elements.except(:value, :error).sort.to_h

    def groups(verdicts)
      verdicts.keys.group_by { yield verdicts[_1] }.map do |title, seeds|
        "  #{title} (#{seeds.size}): seeds #{seeds.first(20).join(" ")}"
      end
    end
  end
end
