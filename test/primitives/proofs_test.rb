# frozen_string_literal: true

require_relative "primitive_helper"

# Which folds the compiler proves safe to regroup. Each also has to give Ruby's answer.
class ProofsTest < PrimitiveTest
  MASK = (1 << 32) - 1

  def test_operators
    %i[+ - & | ^].each { assert_regrouped(integers(300), &_1) }
    assert_regrouped(integers(40, 1..2), &:*)
    %i[gcd lcm].each { assert_regrouped(integers(300, 1..12), &_1) }
    assert_regrouped(bools) { |a, b| a && b }
    assert_regrouped(bools, false) { |a, b| a || b }
    [integers(300), halves].each do |values|
      assert_regrouped(values, 0, &:+)
      assert_regrouped(values) { |a, b| [a, b].min }
      assert_regrouped(values) { |a, b| a > b ? a : b } # rubocop:disable Style/MinMaxComparison
    end
  end

  def test_by_member_and_with_a_modulus
    modulus = 97
    assert_regrouped(pairs) { |(a, b), (c, d)| [a + c, [b, d].max] }
    assert_regrouped(integers(300, 1..96), 1) { |a, b| a * b % modulus }
    assert_regrouped(integers(300)) { |a, b| (a + b) % PRIME }
    assert_regrouped(integers(300), 0) { |a, b| (a + b) & MASK }
  end

  def test_the_first_the_last_and_the_best
    assert_regrouped(integers(300)) { |a, _| a }
    assert_regrouped(integers(300)) { |_, b| b }
    assert_regrouped(integers(300, 0..1)) { |a, b| b.zero? ? a : b }
    assert_regrouped(halves) { |a, b| b.abs > a.abs ? b : a }
    assert_regrouped(halves) { |a, b| [a.abs, b.abs].max }
    assert_regrouped(pairs) { |a, b| b[0] >= a[0] ? b : a }
    assert_regrouped(pairs) { |a, b| [a, b].min_by(&:last) }
    assert_regrouped(pairs) { |a, b| [a, b].max }
  end

  def test_affine_maps_and_matrix_products
    assert_regrouped(halves.map { [_1.negative? ? -1.0 : 1.0, _1] }) { |(a, b), (c, d)| [a * c, b * c + d] }
    ORDERED.each_value { |block, leaf| assert_regrouped(integers(300).map(&leaf), &block) }
    assert_regrouped(integers(900, 0..9).each_slice(3).each_slice(3).to_a) do |a, b|
      Array.new(3) { |i| Array.new(3) { |j| (0..2).sum { |k| a[i][k] * b[k][j] } % PRIME } }
    end
  end

  def test_max_plus
    drawdown = proc { |(high, low, drop), (top, bottom, fall)|
      [[high, top].max, [low, bottom].min, [drop, fall, high - bottom].max]
    }
    assert_regrouped(halves.map { [_1, _1, 0.0] }, &drawdown)
    assert_regrouped(halves.map { [_1] * 4 }, &ORDERED.fetch(:segment_sum).first)
    assert_regrouped(integers(300).map { [_1, _1] }) { |(sum, peak), (more, top)| [sum + more, [peak, sum + top].max] }
  end

  def test_a_map_and_a_sum
    assert_regrouped(integers(300), 0) { |n, x| x.positive? ? n + 1 : n }
    assert_regrouped(halves, 0) { |s, x| s + x * x }
    assert_regrouped(halves, [0, 0.0]) { |(n, s), x| x > 1 ? [n + 1, s + x] : [n, s] }
    assert_regrouped(halves, [9.0, -9.0]) { |(low, high), x| [[low, x].min, [high, x].max] }
  end

  def test_near_misses_run_in_order
    assert_in_order(integers(300)) { |s, x| [s + x, x].max }
    assert_in_order(integers(300)) { |a, b| b - a }
    assert_in_order(integers(300)) { |a, b| (a + b) / 2 }
    assert_in_order(integers(300)) { |a, b| (a + b).clamp(-900, 900) }
  end

  def test_near_misses_with_a_modulus_a_condition_or_members_run_in_order
    assert_in_order(integers(300)) { |a, b| (a + b) % 12 % 5 }
    assert_in_order(integers(300)) { |a, b| (a + b) & 0b1011 }
    assert_in_order(integers(300)) { |s, x| s == 123_456_789 ? 0 : s + x }
    assert_in_order(pairs) { |(a, b), (c, d)| [a + c, b + d + a * c * c] }
  end

  def test_a_block_that_is_written_for_its_rounding_runs_in_order
    assert_in_order(floats(300), [0.0, 0.0]) do |(sum, lost), x|
      total = sum + (x - lost)
      [total, (total - sum) - (x - lost)]
    end
    assert_in_order(floats(300)) { |s, x| (s + x + 1e9) - 1e9 }
  end

  def test_a_choice_that_rounding_could_turn_runs_in_order
    peak = proc { |(s, top, at), (t, high, place)| s + high > top ? [s + t, s + high, place] : [s + t, top, at] }
    assert_in_order(([0.1, 0.2, -0.3] * 100).each_with_index.map { |x, i| [x, x, i] }, &peak)
    assert_regrouped(integers(300).each_with_index.map { |x, i| [x, x, i] }, &peak)
    assert_regrouped(halves.each_slice(2).to_a) { |a, b| b[0] * b[1] > a[0] * a[1] ? b : a }
  end

  def test_zero_times_a_float_is_not_dropped
    assert_in_order([Float::INFINITY, 1.0, 2.0], 0.0) { |s, x| s * 0.0 + x }
  end

  def test_a_proof_that_rests_on_a_capture_is_made_again_for_another
    [0xff, 0xf7, 0xfff].each do |mask|
      check(mask != 0xf7, integers(300), []) { |a, b| (a + b) & mask }
    end
  end

  def test_the_caller_may_vouch
    hypotenuse = proc { |a, b| Math.hypot(a, b) }
    sides = array([3.0, 4.0, 12.0], :float64)
    assert_match(/scan, in order/, sides.scan(&hypotenuse).explain)
    assert_match(/scan, regrouped/, sides.scan(check: false, &hypotenuse).explain)
    assert_in_epsilon 13.0, sides.reduce(check: false, &hypotenuse)
  end

  def test_explain_says_how_keys_and_segments_are_folded
    values = array([1, 2, 3])
    assert_match(/`reduce_by` may be regrouped/, values.reduce_by([0, 1, 0], 0, &:+).explain)
    assert_match(/`segmented_reduce` runs in order/, values.segmented_reduce([0, 3], 0) { |a, b| b - a }.explain)
  end

  private

  def bools = integers(300).map(&:even?)

  # Their sums are exact in any grouping.
  def halves = integers(300).map { _1 / 2.0 }

  def pairs = integers(600, -9..9).each_slice(2).to_a

  def dtype_of(value)
    value.is_a?(Array) ? value.map { dtype_of(_1) } : { Integer => :int64, Float => :float64 }.fetch(value.class, :bool)
  end

  def assert_regrouped(values, *init, &) = check(true, values, init, &)

  def assert_in_order(values, *init, &) = check(false, values, init, &)

  def check(regrouped, values, init, &)
    numbers = array(values, dtype_of(values.first))
    assert_equal regrouped ? "regrouped" : "in order", numbers.scan(*init, &).explain[/scan, (.*?),/, 1]
    assert_identical values.inject(*init, &), numbers.inject(*init, &)
  end
end
