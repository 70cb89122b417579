# frozen_string_literal: true

require "minitest/autorun"
require_relative "generator"
require_relative "oracle"
require_relative "shrinker"
require_relative "verdict"

# A fuzzer that excuses too much passes whatever ParaRuby does.
class OracleTest < Minitest::Test
  def test_floats_are_compared_to_the_bit
    negated = expect(node(:float, "-x"), 0.0)

    assert_equal :value, negated.judge_value(-0.0)
    assert_nil negated.judge_value(0.0)
    assert_nil expect(node(:float, "x + 0.2"), 0.1).judge_value(0.3)
  end

  def test_only_a_mixed_value_may_become_a_float
    assert_equal :value, expect(node(:number, "x"), 3).judge_value(3.0)
    assert_nil expect(node(:int, "x"), 3).judge_value(3.0)
    assert_nil expect(node(:number, "x"), 3.0).judge_value(3)
  end

  def test_an_integer_may_not_be_rounded
    odd = expect(node(:number, "x"), (2**53) + 1)

    assert_nil odd.judge_value(2.0**53)
    assert_equal :inexact, odd.judge_error(RangeError.new)
    assert_nil expect(node(:number, "x"), 2**53).judge_error(RangeError.new)
  end

  def test_an_error_must_have_rubys_class
    division = expect(node(:int, "1 / x"), 0)

    assert_equal :error, division.judge_error(ZeroDivisionError.new)
    assert_nil division.judge_error(RangeError.new)
    assert_nil division.judge_value(0)
  end

  def test_overflow_is_excused_only_where_it_happens
    halved = node(:int, node(:int, node(:int, "x"), " + 1"), " / 2")

    assert_nil expect(halved, (2**63) - 2).judge_error(RangeError.new)
    assert_equal :overflow, expect(halved, (2**63) - 1).judge_error(RangeError.new)
    assert_equal :value, expect(halved, (2**63) - 1).judge_value(2**62)
    assert_nil expect(halved, (2**63) - 1).judge_value(-2**62)
  end

  def test_a_masked_expression_has_no_excuse
    masked = node(:int, node(:wide, node(:int, "x"), " * x"), " & 0xff")

    assert_nil expect(masked, 2**62).judge_error(RangeError.new)
  end

  def test_max_must_give_nan_for_nan
    largest = node(:float, node(:promised, node(:float_tuple, "[1.0, x]")), ".max")

    assert_equal :nan, expect(largest, Float::NAN).judge_value(Float::NAN)
    assert_nil expect(largest, Float::NAN).judge_value(1.0)
    assert_nil expect(largest, 0.5).judge_value(Float::NAN)
  end

  def test_a_float_sum_has_no_excuse
    total = expect(node(:float, node(:promised, node(:float_tuple, "[x, 1.0, -x]")), ".sum"), 1e100)

    assert_equal :value, total.judge_value(1.0)
    assert_nil total.judge_value(0.0)
  end

  def test_a_seed_always_gives_the_same_program
    assert_equal Fuzz::Generator.program(7).to_s, Fuzz::Generator.program(7).to_s
    refute_equal Fuzz::Generator.program(7).to_s, Fuzz::Generator.program(8).to_s
  end

  def test_shrinking_keeps_the_fault_and_little_else
    program = (0..).lazy.map { Fuzz::Generator.program(_1) }.find { _1.source.match?(/gcd(.*\n){20}/) }
    small, = Fuzz::Shrinker.new(program, Fuzz::Verdict.new(:wrong_value)) do |candidate|
      Fuzz::Verdict.new(candidate.source.include?("gcd") ? :wrong_value : :agreed)
    end.shrink

    assert_includes small.source, "gcd"
    assert_operator small.source.size, :<, program.source.size / 3
    assert_equal 1, small.rows.size
  end

  private

  def node(type, *parts) = Fuzz::Node.new(type, parts)

  def expect(value, input)
    program = Fuzz::Program.new(definitions: {}, tree: node(:block, "proc { |x| ", value, " }"), dtypes: [:any],
                                rows: [[input]], result: value.type)
    Fuzz::Oracle.new(program).expectations.first
  end
end
