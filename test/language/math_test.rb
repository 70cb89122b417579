# frozen_string_literal: true

require_relative "language_helper"

# test/native/math measures each function against a more precise one.
class MathTest < LanguageTest
  EDGES = [0.0, 5e-324, 1e-310, 1e-20, 0.5, 1.0, 2.0, 2.5, 3.0, 26.6, 171.7, 709.7, 710.3, 746.0, 1e22, 1e300,
           Float::MAX, INFINITY].flat_map { [_1, -_1] }.push(NAN).freeze
  UNARY = (Math.singleton_methods.select { Math.method(_1).arity == 1 } - %i[frexp lgamma] + [:log]).sort.freeze

  # Zeros, infinities, NaN and errors are Ruby's own, and other values are close to it.
  def assert_near_ruby(*lists, &block)
    inputs = lists.size == 1 ? lists.first : lists.first.product(*lists.drop(1))
    failing, sound = inputs.map { [_1, in_ruby(_1, lists, block)] }.partition { |_, outcome| outcome.is_a?(Class) }
    sound.zip(through_kernel(sound.map(&:first), lists, nil, block)) do |(input, expected), actual|
      Array(expected).zip(Array(actual)) { |pair| assert_near(*pair, "#{block.inspect} for #{input}") }
    end
    failing.each do |input, error_class|
      assert_raises(error_class, "#{block.inspect} for #{input}") { through_kernel([input], lists, nil, block) }
    end
  end

  def assert_near(expected, actual, message)
    return assert_identical(expected, actual, message) if expected.zero? || !expected.finite?

    assert_in_delta expected, actual, [expected.abs * 2e-15, 5e-324].max, message
  end

  def test_special_values_and_domains_of_one_argument
    UNARY.each { assert_near_ruby(EDGES, &Math.method(_1)) }
    assert_near_ruby(EDGES) { |x| Math.lgamma(x) }
    assert_like_ruby(EDGES) { |x| Math.frexp(x) }
  end

  def test_special_values_and_domains_of_two_arguments
    assert_near_ruby(EDGES, EDGES) { |x, y| [Math.atan2(x, y), Math.hypot(x, y)] }
    assert_near_ruby(EDGES, EDGES) { |x, base| Math.log(x, base) }
    assert_near_ruby(EDGES, EDGES) { |x, y| x < 0 && (y.nan? || y.finite? && y % 1 != 0) ? 0.0 : x**y }
    assert_like_ruby(EDGES, [0, 1, -1, 52, -1074, 2000, -2200, 100_000]) { |x, twos| Math.ldexp(x, twos) }
  end

  def test_factorials_are_whole
    assert_like_ruby([*1..23]) { |n| [Math.gamma(n), n < 3 ? Math.lgamma(n).first : 0.0] }
  end

  def test_roots_of_perfect_powers_are_whole
    assert_like_ruby([*-1000..1000, 208_063]) { |k| [Math.cbrt(k**3), Math.cbrt(k**3 / 512.0), (k * k)**0.5] }
    assert_like_ruby([*1..40], [*1..40]) { |m, n| Math.hypot(m * m - n * n, 2 * m * n) }
  end

  def test_powers_that_a_float_holds_are_exact
    assert_like_ruby([*-1074..1023]) { |n| [2.0**n, 0.5**-n, (-2.0)**n, Math.log2(Math.ldexp(1, n))] }
    assert_like_ruby([*2..99], [*0..22]) { |base, n| (base.to_f**n).then { _1 < 2**53 ? _1 : 0.0 } }
    assert_like_ruby([*0..22]) { |n| [10.0**n, Math.log10(10.0**n)] }
  end

  def test_log10_counts_digits
    assert_like_ruby((0..15).flat_map { |n| [10**n, (10**n) + 1, (10**(n + 1)) - 1] }) { |x| Math.log10(x).floor }
  end

  # Ruby's own answer is not always whole, and differs between its versions.
  def test_logarithms_of_powers_are_rubys
    assert_like_ruby([*0..62]) { |n| Math.log(1 << n, 2) }
    assert_like_ruby([*2..100], [*1..62]) { |base, n| n * base.bit_length < 64 ? Math.log(base**n, base) : 0.0 }
  end

  def test_familiar_values_are_rubys
    assert_like_ruby([1.0]) do |one|
      [Math.exp(one), Math.log(Math::E * one), 4 * Math.atan(one), Math.acos(-one), Math.asin(one),
       Math.atan2(one, -one), Math.sin(Math::PI * one / 2), Math.cos(Math::PI * one), Math.sin(Math::PI * one),
       Math.tan(Math::PI * one / 4), (27 * one)**(1.0 / 3)]
    end
  end

  def test_whole_answers_in_float32
    powers = ParaRuby.array((0..10).map { 10**_1 }, dtype: :float32)

    assert_equal (0..10).map { [_1, _1] }, powers.map { |x| [Math.log10(x), Math.log(x, 10)] }.to_a
  end
end
