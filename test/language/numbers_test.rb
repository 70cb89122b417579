# frozen_string_literal: true

require_relative "language_helper"

class NumbersTest < LanguageTest
  def test_integer_division_rounds_down
    assert_like_ruby(INTEGERS, INTEGERS) { |a, b| [a / b, a % b, a.divmod(b), a.div(b), a.remainder(b)] }
    assert_like_ruby(INTEGERS + EXTREMES) { |a| [a / 8, a % 8, a / 7, a % 7, a / -3, a % -3, a % -1, a / 1] }
  end

  def test_float_division_and_modulo
    assert_like_ruby(FLOATS, FLOATS) { |a, b| [a + b, a - b, a * b, a / b, a.fdiv(b), -a, a.abs] }
    assert_like_ruby(FLOATS + [-3e-200], FLOATS + [-3e-200]) { |a, b| [a % b, a.remainder(b)] }
    assert_like_ruby([0.0, 7.5, -7.5, 1e9, NAN, INFINITY], [0.0, 2.0, -0.3, INFINITY]) { |a, b| a.divmod(b) }
  end

  def test_integers_meet_floats
    assert_like_ruby(INTEGERS + EXTREMES, FLOATS) { |a, b| [a + b, b - a, a * b, a / b, b / a, a.to_f] }
    assert_like_ruby(SMALL, [2.5, -0.75, 0.0]) { |a, b| [a % b, a.div(b), a.divmod(b)] }
  end

  def test_fdiv_rounds_large_integers_as_ruby_does
    random = Random.new(2)
    large = Array.new(40) { random.rand(-(2**63)...(2**63)) >> random.rand(12) } + [9_223_372_036_854_756_475, -(2**62)]
    assert_like_ruby(SMALL + EXTREMES + large, SMALL + EXTREMES + large + [-65]) { |a, b| a.fdiv(b) }
    assert_like_ruby(large) { |a| [a.fdiv(-65), a.fdiv(2**64), 7.fdiv(a)] }
  end

  def test_integers_compare_exactly_with_floats
    floats = FLOATS + [2.0**63, -(2.0**63), 2.0**64]
    assert_like_ruby(INTEGERS + EXTREMES, floats) do |a, b|
      [a < b, a <= b, a == b, b < a, b <= a, a != b, (a <=> b) || 9]
    end
    assert_equal [true], map([(2**53) + 1]) { |x| x > 2.0**53 }
  end

  def test_rounding
    assert_like_ruby(FINITE + [NAN, INFINITY]) { |x| [x.round, x.floor, x.ceil, x.truncate, x.to_i, Integer(x)] }
    assert_like_ruby(SMALL + [15, -15, 25, 149, -150]) do |x|
      [x.round(-1), x.floor(-1), x.ceil(-2), x.truncate(-1), x.round(2)]
    end
  end

  def test_an_integer_from_a_negative_zero_has_no_sign
    [-0.0, -0.5].each do |fraction|
      assert_like_ruby([-0.0, -0.5, 1.5]) { |x| [fraction.ceil * x, fraction.to_i.to_f, x.to_i.to_f, x.ceil * 1.0] }
    end
  end

  def test_rounding_to_digits
    random = Random.new(1)
    thousandths = Array.new(3000) { random.rand(-99_999..99_999) / 1000.0 }
    values = FLOATS + [2.675, 1.005, -1e-20, -0.001, 5.015, 1e15 + 0.125] + thousandths
    digits = 2
    assert_like_ruby(values) { |x| [x.round(1), x.round(digits), x.round(7), x.round(14)] }
  end

  def test_predicates
    assert_like_ruby(INTEGERS + EXTREMES) do |x|
      [x.even?, x.odd?, x.zero?, x.positive?, x.negative?, x.finite?, x.bit_length]
    end
    assert_like_ruby(FLOATS) do |x|
      [x.zero?, x.positive?, x.negative?, x.nan?, x.finite?, x.infinite? || 0, x.nonzero? || 1.5]
    end
  end

  def test_clamp_and_between
    assert_like_ruby(SMALL, [-3, 0, 7]) { |x, low| [x.clamp(low, 5), x.clamp(-2..2), x.clamp(..1), x.between?(low, 5)] }
    assert_like_ruby(FLOATS) { |x| x.between?(-1, 1.5) }
    assert_like_ruby([NAN, 3.0, -1.0], [NAN, 0.5]) { |x, bound| [x.clamp(bound, 1.0), x.clamp(nil, nil)] }
    assert_like_ruby([NAN, 3.0]) { |x| 1.0.clamp(..x) }
  end

  def test_bits
    assert_like_ruby(INTEGERS + EXTREMES, [0, 1, 5, 63, 64, 200]) do |a, b|
      [a & b, a | b, a ^ b, ~a, a >> b, a << -b, a[b]]
    end
    assert_like_ruby(SMALL, [-3, 0, 40]) { |a, b| [a << b, a >> -b, a.anybits?(b), a.allbits?(b), a.nobits?(b)] }
  end

  def test_integer_powers
    assert_like_ruby([-3, -1, 0, 1, 2, 7], [0, 1, 2, 5, 21]) { |a, b| [a**b, a.pow(b), a**2, a**3, 2**b] }
    assert_like_ruby([0, 1, -1]) { |a| a**-3 }
    assert_equal [-(2**63)], map([63]) { |b| (-2)**b }
  end

  def test_what_would_be_rational_or_complex_raises
    assert_error(RangeError, /Rational or a Complex/) { map([2]) { |x| x**-1 } }
    assert_error(RangeError, /Rational or a Complex/) { map([-8.0]) { |x| x**0.5 } }
  end

  def test_common_divisors_and_roots
    assert_like_ruby(INTEGERS, SMALL) { |a, b| [a.gcd(b), b.lcm(12), a.succ, a.pred, a.abs] }
    assert_like_ruby([0, 1, 24, 25, -1, (2**63) - 1, (3_037_000_499**2) - 1]) { |x| Integer.sqrt(x) }
  end

  def test_square_root_matches_to_the_bit
    assert_like_ruby(FLOATS) { |x| Math.sqrt(x) }
    assert_like_ruby(INTEGERS) { |x| Math.sqrt(x) }
  end

  def test_float32_stays_float32_until_it_meets_float64
    singles = ParaRuby.array([0.1, 2.5], dtype: :float32)
    scale = 1.1
    assert_equal :float32, singles.map { |x| (Math.sqrt(x) * scale) + 2 - (0.5 * 3) }.dtype
    assert_equal :float32, singles.map { |x| (1..3).reduce(0.0) { |sum, i| sum + (x * i) } }.dtype
    assert_equal :float64, singles.map { |x| x.to_f * 2 }.dtype
    assert_equal :float64, singles.zip(ParaRuby.array([1.0, 2.0])).map { |x, y| x * y }.dtype
    assert_equal [0.30000001192092896, 7.5], singles.map { |x| x * 3 }.to_a
  end

  def test_dtype_truncates_and_then_checks
    assert_equal [255, 0, 0], map([255.9, -0.9, 0.2], dtype: :uint8) { |x| x }
    [256.0, -1.0].each { |bad| assert_error(RangeError, /dtype/) { map([bad], dtype: :uint8) { |x| x } } }
    assert_raises(FloatDomainError) { map([NAN], dtype: :uint8) { |x| x } }
    assert_equal [(2**64) - 2048], map([(2.0**64) - 2048], dtype: :uint64) { |x| x }
    assert_error(RangeError, /dtype/) { map([1e300], dtype: :float32) { |x| x } }
  end
end
