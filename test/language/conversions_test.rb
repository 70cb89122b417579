# frozen_string_literal: true

require_relative "language_helper"

# What Ruby converts on the way into a method, and what an array converts on the way out of a block.
class ConversionsTest < LanguageTest
  ODD = (2**53) + 1
  Point = Struct.new(:x, :y)

  def test_an_integer_is_yielded_as_a_float_only_if_that_is_exact
    exact = [0, -5, 2**53, (2**53) + 2, -(2**63), (2**62) + (2**10)]
    assert_equal exact, map(exact) { |x| x == 1 ? 0.5 : x }
    [ODD, -ODD, (2**54) + 2, (2**63) - 1].each do |inexact|
      assert_error(RangeError, /:float64 would round/, /index 1/) { map([2, inexact]) { |x| x == 1 ? 0.5 : x } }
    end
    assert_raises(RangeError) { map([2]) { |x| [x, x == 1 ? 0.5 : ODD] } }
    assert_raises(RangeError) { ParaRuby.array([ODD]).select(&:odd?).map { |x| x == 1 ? 0.5 : x }.to_a }
    assert_raises(RangeError) { ParaRuby.array([1.0], dtype: :float32).map { |x| [x, (2**24) + 1].max }.to_a }
    assert_identical [ODD.to_f], map([ODD], dtype: :float64) { |x| x == 1 ? 0.5 : x }
  end

  def test_captured_rows_keep_their_integers
    rows = [[ODD, 0.5], [7, 1.5]]
    assert_like_ruby([0, 1]) { |i| [(rows[i][0] / 2).to_i, rows[i][0] / 2 * 2 == rows[i][0], rows[i][1] / 2.0] }
    assert_equal [ODD, 7], map([0, 1], dtype: :int64) { |i| rows[i][0] }
    assert_equal [3], map([1]) { |i| rows[i][0] / 2 }
    assert_raises(RangeError) { map([0]) { |i| rows[i][0] } }
    bools = [1, 0.5, true]
    assert_refused(/`bools`/) { |i| bools[i] }
  end

  def test_an_array_rounds_an_integer_only_when_asked_to
    [ODD, -ODD, (2**64) + 1, 10**400].each do |inexact|
      assert_error(RangeError, /index 1/, /dtype: :float64/) { ParaRuby.array([0.5, inexact]) }
    end
    assert_equal [0.5, 2**53, 10**20], ParaRuby.array([0.5, 2**53, 10**20]).to_a
    assert_identical [0.5, ODD.to_f], ParaRuby.array([0.5, ODD], dtype: :float64).to_a
  end

  def test_joining_integers_to_floats_rounds_none
    floats = ParaRuby.array([0.5])
    odd = ParaRuby.array([ODD])
    assert_equal [0.5, 2**60], ParaRuby.concat([floats, [2**60]]).to_a
    assert_error(RangeError, /concat/) { ParaRuby.concat([floats, odd]).to_a }
    assert_error(RangeError, /concat/) { ParaRuby.concat([floats.zip(odd), odd.zip(odd)]).to_a }
    assert_error(RangeError, /merge_sorted/) { floats.merge_sorted(odd).to_a }
  end

  def test_a_float_stands_for_a_count
    assert_like_ruby(SMALL) { |x| [[x, 1] * 2.5, (x * 0.37).round(1.0), x.allbits?(3.0)] }
    assert_equal [3, -2], map([5, -5]) { |x| x.ceildiv(2.0) }
  end

  def test_array_new_copies_an_array
    list = [1, 2, 3]
    assert_like_ruby(SMALL) do |x|
      copy = Array.new(list)
      again = Array.new(copy)
      copy[0] = x
      [copy, again]
    end
  end

  def test_what_ruby_might_convert_is_refused_at_the_call
    list = [1, 2, 3]
    array = ParaRuby.array(list)
    point = Point.new(1, 2)
    text = "12"
    assert_refused(/slicing/) { list[(0..2).step(2)] }
    assert_refused(/one Integer for each axis/) { array[list] }
    assert_refused(/no block/) { list.dup.fill(1) { 0 } }
    [proc { Integer(text) }, proc { list * text }, proc { |x| x * array }, proc { |x| x < point }, proc { list[point] },
     proc { [*point].size }, proc { [point].sum { |a, b| b ? a : 0 } }, proc { |x| x.upto(point).sum }]
      .each { assert_refused(/cannot stand for a number or an Array/, &_1) }
  end
end
