# frozen_string_literal: true

require_relative "language_helper"

class SumsTest < LanguageTest
  MAX = Float::MAX
  # The last two make a two-sum without comparisons overflow beside MAX, though their sum is finite.
  TERMS = [0.0, -0.0, 0.1, 0.2, 1.0, 1e100, -1e100, MAX, -MAX, INFINITY, -INFINITY, NAN, 3 * (2.0**970),
           -3 * (2.0**970)].freeze
  # A float32 total stops growing at 2**24.
  STUCK = 2.0**24

  def test_floats_are_compensated
    assert_identical [0.6], map([0.1]) { |x| [x, 0.2, 0.3].sum }
    assert_like_ruby(TERMS, TERMS, TERMS) do |a, b, c|
      terms = [a, b, c]
      [[a].sum, [a, b].sum, terms.sum, [b, c].sum(a), [].sum(a), (0..2).sum { terms[_1] }, 2.times.sum(c) { terms[_1] },
       (1..0).sum(a) { b }, [a, b, c, -a, 0.3].sum { _1 * 0.5 }]
    end
  end

  def test_integers_are_exact_until_the_first_float
    assert_like_ruby([0, 1, (2**53) + 1], [0.5, 1e100, INFINITY], [0, 1, 2, 3, 4]) do |whole, real, turn|
      [[whole, 1, real, whole, -real].sum, (0..4).sum(whole) { |k| k == turn ? real : whole },
       (0...turn).sum(whole) { real } == whole]
    end
  end

  def test_integers_that_follow_a_float_start
    list = [30, (2**53) + 1, 1]
    assert_like_ruby([0, 30, -78_086, (2**53) + 1, (2**62) - 1, 2**62, -(2**62) - 1], [13.117, -0.0, 1e17]) do |n, x|
      [[n, x].sum(x), [n, 1, n].sum(x), [2**62, n].sum(x), [n, x, n, 7].sum(-11.706), list.sum(x),
       list.sum(x) { |k| k == 1 ? x : k }, [1, x].sum(n.even? ? 5 : x), [0].sum(x), 2.times.sum(x) { n }]
    end
  end

  def test_ranges_and_enumerators
    assert_like_ruby([0, 3, 1000]) { |n| [(1..n).sum(0.1), 1.upto(n).sum(1e16), 0.1.step(n, 0.1).sum.to_f] }
    assert_like_ruby([(2**53) + 1]) { |n| (n..(n + 1)).sum(0.0) }
  end

  def test_captured_arrays
    list = [1e100, 0.1, -1e100, 0.2] * 10
    mixed = [(2**53) + 1, 1, 0.5, 1, -(2**53)]
    assert_like_ruby([0.5, 3.0]) { |x| [list.sum, list.sum(x), list.sum { _1 * x }, mixed.sum] }
    array = ParaRuby.array(list)
    assert_identical [[list.sum, 30]], map([1]) { [array.sum, array.sum(&:positive?)] }
  end

  def test_a_float32_sum_carries_in_float64
    values = singles([STUCK] + ([1.0] * 100))
    cancelling = singles([1e30, 1.0, -1e30])
    totals = ParaRuby.range(1).map { [values.sum, values.sum(0.0) { _1 * 2 } / 2, cancelling.sum] }
    assert_equal [[:float32] * 3, [[STUCK + 100, STUCK + 100, 1.0]]], [totals.dtype, totals.to_a]
  end

  def test_a_float32_local_that_a_loop_adds_to_carries_in_float64
    a = singles([STUCK] + ([1.0] * 100))
    totals = ParaRuby.range(1).map do
      plus = minus = flipped = some = nested = 0
      bins = [0.0, 0.0]
      a.size.times do |k|
        plus += a[k]
        minus -= a[k]
        flipped = a[k] + flipped
        some += a[k] if k != 200
        (k..k).each { nested += a[k] }
        bins[k / 200] += a[k]
      end
      [plus, -minus, flipped, some, nested, bins[0], a.inject(:+), a.inject(0.0) { |s, x| s + x },
       a.inject([0, 0]) { |(s, n), x| [s + x, n + 1] }.first]
    end
    assert_equal [[:float32] * 9, [[STUCK + 100] * 9]], [totals.dtype, totals.to_a]
  end

  def test_other_float32_recurrences_stay_float32
    squares = singles([0.3]).map do |c|
      z = c
      5.times { z = (z * z) + c }
      z.to_f
    end
    round = ->(x) { [x].pack("f").unpack1("f") }
    assert_equal [5.times.inject(round[0.3]) { |z, _| round[round[z * z] + round[0.3]] }], squares.to_a
  end

  def test_a_total_that_float32_cannot_hold_raises
    large = singles([3e38, 3e38])
    assert_raises(RangeError) { map([1]) { large.sum } }
    assert_equal [large[0]], map([1]) { large.sum / 2 }
  end

  private

  def singles(values) = ParaRuby.array(values, dtype: :float32)
end
