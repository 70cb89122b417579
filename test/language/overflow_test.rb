# frozen_string_literal: true

require_relative "language_helper"

class OverflowTest < LanguageTest
  MASK = (2**64) - 1
  PRIME = (2**61) - 1
  HASHES = [0, 1, 2**63, (2**63) + 5, MASK, 0x9E3779B97F4A7C15, 12_345].freeze
  LARGE = (INTEGERS + EXTREMES).freeze

  def splitmix(seed)
    z = (seed + 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & MASK
    z ^ (z >> 31)
  end

  def rotate(x, by) = ((x << by) | (x >> (64 - by))) & MASK

  def test_leaving_64_bits_raises_with_the_operator_the_line_and_the_index
    line = __LINE__ + 1
    assert_error(RangeError, /`\*`/, /overflow_test.rb:#{line}, index 1\)/) { map([1, 2**62]) { |x| x * 2 } }
    assert_raises(RangeError) { map([-(2**63)]) { |x| x / -1 } }
    assert_raises(RangeError) { map([-(2**63)], &:abs) }
    assert_raises(RangeError) { map([64]) { |x| 1 << x } }
    assert_raises(RangeError) { map([1e19], &:to_i) }
    assert_raises(RangeError) { map([40]) { |x| 3**x } }
  end

  def test_a_product_modulo_is_exact
    assert_like_ruby(LARGE, LARGE) do |a, b|
      [(a * b) % PRIME, ((a * b) + 7) % -1_000_003, (a + (b * b)) % 97, (a**2) % 11]
    end
    assert_like_ruby(LARGE, [0, 1, -5, PRIME, -PRIME]) { |a, m| [(a * a) % m, a.pow(0, m), a.pow((2**62) + 1, m)] }
    assert_like_ruby(HASHES, HASHES, dtype: :uint64) do |a, b|
      [(a * b) % ((2**64) - 59), (a * b) % 1009, a.pow(b, MASK)]
    end
  end

  def test_a_product_of_literals_modulo_is_exact_too
    assert_like_ruby(LARGE) { |x| [((6 * 35_747) + x) % -2, (x + (4_611_686_018_427_387_904 * 77)) % 1009] }
    assert_like_ruby([2**62, 1000, -7]) { |m| [((4 * -9_223_372_036_854_775_808) + m) % (m | 1), (2**32).pow(2, m)] }
  end

  def test_a_power_that_a_large_negative_modulus_divides_is_zero
    assert_equal [0, 0], map([-(2**62) - 1, -(2**63) + 1]) { |m| m.pow(2, m) }
  end

  def test_only_the_total_of_a_sum_has_to_fit
    assert_like_ruby(LARGE) { |x| [[x, x, ~x, 1].sum, (0..5).sum { |i| i < 3 ? x : ~x }, (x..x).sum] }
    assert_error(RangeError, /`sum`/) { map([2**62]) { |x| (1..4).sum { x } } }
    assert_error(RangeError, /`sum`/) { map([2**62]) { |x| [x, x, 0.5].sum } }
  end

  def test_masked_arithmetic_is_exact
    assert_like_ruby(LARGE, dtype: :uint64) do |x|
      [splitmix(x), (x * x * x) & ((1 << 64) - 1), (x << 70) & 255, (x * x) % (2**64)]
    end
    assert_like_ruby(HASHES, [1, 13, 63], dtype: :uint64) { |x, by| [rotate(x, by), rotate(x, 7), (~x - by) & MASK] }
    assert_like_ruby(LARGE, [0, 255, 2**40]) { |x, mask| [((x * x) + 1) & mask, ((x * x) & -3) & 0xffff] }
  end

  def test_a_negative_mask_needs_the_whole_value
    assert_like_ruby(SMALL, [-4, 12]) { |x, mask| (x * x) & mask }
    block = proc { |x, mask| (x * x) & mask }
    assert_raises(RangeError) { ParaRuby.array([2**40]).zip(ParaRuby.array([-1])).map(&block).to_a }
    [255, -256].each { |mask| assert_like_ruby(SMALL) { |x| (x * 1000) & mask } }
  end

  def test_hashes_up_to_2_to_the_64_compare_divide_and_convert
    assert_like_ruby(HASHES, LARGE) do |u, i|
      [u < i, u == i, i <= u, u > 2.0**63, u.to_f, u >> 11, (u ^ i) & 255, u.bit_length]
    end
    assert_like_ruby(HASHES, [2, 10, -7, 0, (2**63) - 1]) { |u, i| [u / i, u % i, i / (u | 1)] }
    assert_like_ruby(HASHES) { |u| u.to_f / (2**64) }
  end

  def test_a_hash_can_be_carried_round_a_loop
    text = "The quick brown fox"
    assert_like_ruby(SMALL, dtype: :uint64) do |seed|
      hash = seed
      text.bytesize.times { |i| hash = ((hash ^ text.getbyte(i)) * 0x100000001b3) & MASK }
      hash
    end
  end

  def test_a_hash_is_yielded_as_uint64_only
    assert_error(RangeError, /dtype: :uint64/) { map([-1]) { |x| x & MASK } }
    assert_equal [MASK], map([-1], dtype: :uint64) { |x| x & MASK }
  end

  def test_a_capture_beyond_64_bits_is_named
    huge = 2**64
    assert_error(RangeError, /`huge`/) { map([1]) { |x| x + huge } }
  end
end
