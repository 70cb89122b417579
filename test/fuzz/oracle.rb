# frozen_string_literal: true

require_relative "twin"

module Fuzz
  # Evaluates a program's source where it can see no local of ours, and gives the block.
  def self.evaluate(...) = Object.new.instance_eval(...)

  # What ParaRuby may do with one element. `outcome` is a value, an exception, or :unknown if Ruby's
  # numbers grew too large to finish.
  Expectation = Struct.new(:outcome, :notes, :type) do
    def may_have_value? = !outcome.is_a?(Exception) && [outcome].flatten.none?(nil)

    # Each of these gives :value or :error for Ruby's own answer, the reason for a documented
    # difference, or nil for a mismatch.
    def judge_value(value)
      return :unknown if outcome == :unknown

      notes.departure || :value if may_have_value? && same?(outcome, value, type)
    end

    def judge_error(error)
      return notes.departure || :error if same_error?(error)

      notes.errors[error.class] || notes.errors[StandardError] || (:nil if yields_nil?) ||
        (:inexact if error.is_a?(RangeError) && inexact?(outcome, type))
    end

    def to_s
      alternatives = notes.errors.map { |error, reason| " or #{error} (#{reason})" }.join
      "#{outcome.inspect}#{" (#{notes.departure})" if notes.departure}#{alternatives}"
    end

    private

    def yields_nil? = [outcome].flatten.include?(nil)

    # Whether an Integer may have to be yielded as a Float that is not equal to it.
    def inexact?(value, type)
      return value.zip(Array(type)).any? { inexact?(*_1) } if value.is_a?(Array)

      type == :number && value.is_a?(Integer) && (value <=> value.to_f) != 0
    end

    def same_error?(error)
      error.instance_of?(outcome.class) && (outcome.message != "planted" || error.message.include?("planted"))
    end

    def same?(expected, actual, type)
      if expected.is_a?(Array)
        return actual.is_a?(Array) && actual.size == expected.size &&
               expected.zip(actual, Array(type)).all? { same?(*_1) }
      end

      expected = expected.to_f if type == :number && actual.is_a?(Float) && actual == expected
      Oracle.fingerprint(expected).eql?(Oracle.fingerprint(actual))
    end
  end

  # Asks Ruby what a program gives.
  class Oracle
    # The program lacks a name that it uses, or Ruby gives it and its twin different answers for no reason.
    class Unusable < StandardError; end

    # Equal for the same bits. All NaNs are one, and so are all errors of a class.
    def self.fingerprint(outcome)
      case outcome
      when Float then outcome.nan? ? :nan : [outcome].pack("G")
      when Array then outcome.map { fingerprint(_1) }
      when Exception then outcome.class
      else outcome
      end
    end

    attr_reader :block

    def initialize(program)
      @program = program
      @block = Fuzz.evaluate(program.source, "program.rb")
      @twin = Fuzz.evaluate(program.source(twin: true), "twin.rb")
    end

    def expectations = @program.rows.map { expectation(@program.element(_1)) }

    private

    def expectation(element)
      outcome = :unknown
      notes, finished = Twin.observe { outcome = run(@twin, element) }
      if finished && !notes.departure && !Oracle.fingerprint(run(@block, element)).eql?(Oracle.fingerprint(outcome))
        raise Unusable, "the twin differs from the program for #{element.inspect}"
      end

      Expectation.new(outcome, notes, @program.result)
    end

    def run(block, element)
      [element].map(&block).first
    rescue StandardError => e
      raise Unusable, e.message if e.instance_of?(NameError) || e.is_a?(LocalJumpError)

      e
    end
  end
end
