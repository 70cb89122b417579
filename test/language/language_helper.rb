# frozen_string_literal: true

require_relative "../helper"

# Tests of what a block means. Ruby itself gives the expected values.
class LanguageTest < ParaRubyTest
  on_each_backend only: %w[embedded gpu]

  NAN = Float::NAN
  INFINITY = Float::INFINITY
  SMALL = [*-9..9, 100, -1001].freeze
  INTEGERS = [0, 1, -1, 2, -2, 3, 7, -7, 255, -1000, 2**31, -(2**31) - 1, (2**53) + 1, -(2**53) - 1].freeze
  EXTREMES = [(2**63) - 1, -(2**63), (2**62) + 12_345, -(2**62) - 1].freeze
  FINITE = [0.0, -0.0, 0.5, -0.5, 1.0, 1.5, 2.5, -2.5, -7.25, 0.49999999999999994, 1e-200, 123_456.789, 2.0**53].freeze
  FLOATS = [*FINITE, 1e300, INFINITY, -INFINITY, NAN].freeze

  # The block gives Ruby's value for each input, or raises Ruby's class. With two lists, it takes every pair.
  def assert_like_ruby(*lists, dtype: nil, &block)
    inputs = lists.size == 1 ? lists.first : lists.first.product(*lists.drop(1))
    outcomes = inputs.map { |input| [input, in_ruby(input, lists, block)] }
    failing, sound = outcomes.partition { |_, outcome| outcome.is_a?(Class) }
    actual = through_kernel(sound.map(&:first), lists, dtype, block)
    sound.zip(actual) { |(input, expected), value| assert_identical like(expected, value), value, "for #{input}" }
    failing.each do |input, error_class|
      assert_raises(error_class, "for #{input}") { through_kernel([input], lists, dtype, block) }
    end
  end

  # The block is refused by the call that takes it, with its line and with each of `patterns`.
  def assert_refused(*patterns, input: [1, 2, 3], &block)
    path, line = block.source_location
    array = ParaRuby.array(input)
    error = assert_error(ParaRuby::CompileError, *patterns) { array.map(&block) }
    assert_match(/\A#{Regexp.escape(path)}:\d+: /, error.message)
    error.message[/:(\d+): /, 1].to_i - line
  end

  def map(values, dtype: nil, &block) = ParaRuby.array(values).map(dtype:, &block).to_a

  private

  def in_ruby(input, lists, block)
    block.lambda? && lists.size > 1 ? block.call(*input) : block.call(input)
  rescue StandardError => e
    e.class
  end

  def through_kernel(inputs, lists, dtype, block)
    return [] if inputs.empty?

    first, *others = (lists.size == 1 ? [inputs] : inputs.transpose).zip(lists).map do |column, list|
      ParaRuby.array(column, dtype: list.all?(Integer) && list.max >= 2**63 ? :uint64 : nil)
    end
    (others.empty? ? first : first.zip(*others)).map(dtype:, &block).to_a
  end

  # An Integer becomes a Float in an array that another path gives Floats to.
  def like(expected, actual)
    return expected.zip(actual).map { |pair| like(*pair) } if expected.is_a?(Array) && actual.is_a?(Array)

    @mixed && expected.is_a?(Integer) && actual.is_a?(Float) ? expected.to_f : expected
  end

  def with_mixed_results
    @mixed = true
    yield
  ensure
    @mixed = false
  end
end
