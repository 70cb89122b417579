# frozen_string_literal: true

require "pararuby"
require_relative "oracle"
require_relative "values"
require_relative "verdict"

module Fuzz
  # Runs a block through ParaRuby and holds every element to what is expected of it. A run shows only
  # its lowest failing element, so that one is taken out and the others run again.
  class Comparison
    FAILING_INDEX = /, index (\d+)\)$/

    def initialize(program, block, expectations)
      @program = program
      @block = block
      @pending = program.rows.zip(expectations)
      @elements = Hash.new(0)
    end

    def verdict
      until @pending.empty?
        outcome = run
        return Verdict.new(:refused, outcome.message) if outcome.is_a?(ParaRuby::CompileError)

        mismatch = outcome.is_a?(Exception) ? check_error(outcome) : check_values(outcome)
        return mismatch if mismatch
      end
      Verdict.new(:agreed, nil, @elements)
    end

    private

    def run
      columns = @pending.map(&:first).transpose.zip(@program.dtypes).map do |values, dtype|
        ParaRuby.array(values, dtype:)
      end
      input = columns.one? ? columns.first : columns.first.zip(*columns.drop(1))
      input.map(**@program.map_options, &@block).to_a
    rescue StandardError => e
      e
    end

    def check_values(values)
      return Verdict.new(:wrong_value, "#{values.size} values for #{@pending.size}") if values.size != @pending.size

      @pending.each_with_index do |(_, expectation), index|
        judgement = expectation.judge_value(values[index])
        next @elements[judgement] += 1 if judgement

        return mismatch(expectation.may_have_value? ? :wrong_value : :missed_error, index, values[index].inspect)
      end
      @pending.clear
      nil
    end

    def check_error(error)
      index = error.message[FAILING_INDEX, 1]&.to_i
      return Verdict.new(:wrong_error, "#{error.inspect} names no element") unless index && index < @pending.size

      earlier = @pending.take(index).index { |_, expectation| !expectation.may_have_value? }
      return mismatch(:missed_error, earlier, "no error until index #{index}") if earlier

      judgement = @pending[index].last.judge_error(error)
      return mismatch(:wrong_error, index, error.inspect) unless judgement

      @elements[judgement] += 1
      @pending.delete_at(index)
      nil
    end

    def mismatch(kind, index, found)
      row, expectation = @pending[index]
      Verdict.new(kind, "for #{Values.literal(@program.element(row))}, expected #{expectation}, got #{found}", nil, row)
    end
  end
end
