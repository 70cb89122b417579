# frozen_string_literal: true

require_relative "language_helper"

class RangesInBlocksTest < LanguageTest
  # Counting to this would outlast any test.
  FAR = 10**17

  def test_size_does_not_count
    last = FAR
    assert_like_ruby([0, 1, -7, FAR, -FAR]) do |x|
      [(0..last).size, (x...last).size, x.times.size, 3.downto(x).size, 1.step(x, 7).size, (0...x).step(-3).size,
       (0..(x * 1.0)).size, 0.5.step(x, 2).size, (0..(x.odd? ? x : 1e17)).size, (0..(x > -2 * FAR ? x : nil)).size]
    end
  end

  def test_other_closed_forms_do_not_count
    assert_like_ruby([FAR]) { |x| (0..(x if x > 0)).then { |range| range.max - range.min } }
    assert_equal [FAR + 1], map([FAR]) { |x| (0..(x if x > 0)).count }
    assert_like_ruby([FAR]) { |x| (-x..x).sum(5) }
  end

  def test_size_allows_for_rounding_as_ruby_does
    assert_like_ruby([2.9999999999999996, 3.0, 0.5, -1.0, 7.3], [0.1, 1.0, -0.3]) do |last, by|
      [(1..last).size, (1...last).size, 1.upto(last).size, 1.step(last, by).size, (1..last).count]
    end
  end

  def test_extremes_with_ends_of_any_class
    assert_like_ruby(SMALL) { |x| [(..x).max, (..(x * 0.5)).max, (x..(9 if x > 0)).min || 0] }
    assert_like_ruby(SMALL) { |x| (1...(x.odd? ? x : x * 0.5)).max.to_i }
  end

  def test_what_rubys_disagree_on_is_refused
    assert_refused(/versions disagree/) { |x| (1.0..x).size }
    assert_refused(/versions disagree/) { |x| (...x).max }
    [proc { (.._1).size }, proc { (.._1).count }, proc { (.._1).min }, proc { _1.step.size }]
      .each { assert_refused(/open end/, &_1) }
  end

  def test_a_range_with_no_ends
    assert_raises(TypeError) { map([1]) { |x| (nil..nil).member?(x > 0) } }
    if RUBY_VERSION < "3.3"
      assert_raises(TypeError) { map([1]) { |x| (nil..nil).include?(x) } }
    else
      assert_like_ruby([1]) { |x| (nil..nil).include?(x) }
    end
    assert_like_ruby([1]) { |x| (nil..nil) === x } # rubocop:disable Style/CaseEquality
    assert_like_ruby([1]) { |x| [(nil..nil).cover?(x), (nil..nil).cover?(x > 0), (..3).cover?(x > 0)] }
  end

  def test_odd_steps
    assert_like_ruby([-1, 1]) { |by| (3..1).step(by) { break 7 }.is_a?(Range) }
    assert_like_ruby([2, 3]) { |by| 1.step(9, (by if by.odd?)).sum }
  end
end
