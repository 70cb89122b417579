# frozen_string_literal: true

module Fuzz
  # How one program went.
  #
  # kind      :agreed, :refused, :ruby_failed, or one of the MISMATCHES
  # detail    what happened, in words
  # elements  how many elements got each judgement (see Expectation)
  # row       the input that shows a mismatch, if one does
  Verdict = Struct.new(:kind, :detail, :elements, :row) do
    def mismatch? = MISMATCHES.include?(kind)

    # What has to stay the same while a program shrinks.
    def signature = [kind, (detail.lines.first.sub(/\A\S+:\d+:\S*\s*/, "").chomp if kind == :refused)]
  end

  MISMATCHES = %i[wrong_value wrong_error missed_error crashed hung].freeze
end
