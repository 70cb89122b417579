# frozen_string_literal: true

require "helper"
require_relative "campaign"
require_relative "comparison"

# A fuzzer that allows too much, or tries too little, passes whatever ParaRuby does.
class GraphOracleTest < ParaRubyTest
  include GraphFuzz

  Written = Struct.new(:source, :outputs, :errors, :may_overflow?)

  def test_values_dtypes_and_shapes_are_compared_exactly
    expected = Tensor.new([1, 2], :float64, [0.0, Float::NAN])

    assert_equal :value, judge("ParaRuby.array([[0.0, Float::NAN]])", expected)
    ["[[-0.0, Float::NAN]]", "[[0.0, 1.0]]", "[[0.0], [Float::NAN]]", "[[0.0, Float::NAN]], dtype: :float32"]
      .each { assert_equal :wrong_value, judge("ParaRuby.array(#{_1})", expected), _1 }
    assert_equal :wrong_value, judge("3.0", Tensor.value(3))
  end

  def test_a_tolerance_has_a_limit
    expected = Tensor.value(Arithmetic.compensated_sum([1e12, 0.1, -1e12]))

    assert_equal :value, judge("[1e12, 0.1, -1e12].sum", expected)
    assert_equal :wrong_value, judge("1e12 + 0.1 - 1e12", expected)
  end

  def test_an_error_must_be_raised_and_have_its_class
    expected = Tensor.raising(ZeroDivisionError)

    assert_equal :error, judge("1 / 0", expected)
    assert_equal :wrong_error, judge("[].fetch(0)", expected)
    assert_equal :missed_error, judge("1", expected)
  end

  def test_overflow_is_excused_only_where_it_happens
    halved = Block.new("x", "(x + 1) / 2", [])
    halved.call((2**63) - 2)

    assert_equal :wrong_error, judge("raise RangeError", Tensor.value(1), may_overflow: halved.overflowed?)
    halved.call((2**63) - 1)

    assert_equal :overflow, judge("raise RangeError", Tensor.value(1), may_overflow: halved.overflowed?)
  end

  def test_a_run_that_proves_little_fails
    sound = { value: 1, steps: 4, %i[placed planned] => 1, %i[spread planned] => 1 }

    assert_empty problems(sound)
    { /skipped/ => { skipped: 1 }, /left out/ => { left_out: 1 }, /raise/ => { error: 1 }, /excused/ => { overflow: 1 },
      /several workers/ => { %i[spread planned] => 0 } }.each do |problem, counts|
      assert_match problem, problems(sound.merge(counts)).join
    end
  end

  def test_a_seed_always_gives_the_same_graph_and_its_neighbours_other_draws
    graph, neighbour = [7, 8].map { generator.graph(_1) }

    assert_equal graph.to_s, generator.graph(7).to_s
    assert_equal graph.steps, neighbour.steps
    refute_equal graph.to_s, neighbour.to_s
  end

  private

  def generator = Generator.new(Operations.names, [nil])

  def judge(source, expected, may_overflow: false)
    expected.name = "v1"
    Comparison.new(Written.new("v1 = #{source}", [expected], expected.failure&.classes || [], may_overflow)).judge.first
  end

  def problems(counts)
    Tally.new((0...Tally::FEWEST).to_h { [_1, Fuzz::Verdict.new(:agreed, "", counts)] }, generator).problems
  end
end
