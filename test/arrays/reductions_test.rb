# frozen_string_literal: true

require "helper"

class ReductionsTest < ParaRubyTest
  on_each_backend

  SIZES = [1, 2, 3, 15, 16, 17, 255, 1025, 70_001].freeze
  NAN = Float::NAN

  # The tree that every `reduce` follows.
  def tree(values, &block)
    values = values.each_slice(2).map { |pair| pair.size == 2 ? block.call(*pair) : pair.first } while values.size > 1
    values.first
  end

  def test_integer_reductions_match_ruby
    SIZES.each do |size|
      values = Array.new(size) { |i| (i * 7919 % 1009) - 500 }
      array = ParaRuby.array(values)

      assert_identical [values.sum, values.min, values.max, values.sum.fdiv(size), values.count(&:odd?), size],
                       [array.sum, array.min, array.max, array.mean, array.count(&:odd?), array.count]
    end
  end

  def test_narrow_integers_do_not_wrap
    assert_equal 4_999_950_000, ParaRuby.array((0...100_000).to_a, dtype: :int32).sum
    assert_equal 32_640, ParaRuby.array((0..255).to_a, dtype: :uint8).sum
    assert_equal 2, ParaRuby.array([[true, false, true]]).sum
  end

  def test_only_the_total_has_to_fit
    big = (2**63) - 1

    assert_equal(-2, ParaRuby.array([big, big, -big - 1, -big - 1]).sum)
    assert_error(RangeError, (2 * big).to_s) { ParaRuby.array([big, big]).sum }
    assert_raises(RangeError) { ParaRuby.array([-big, -2]).sum }
    assert_identical big.to_f, ParaRuby.array([big, big]).mean
  end

  def test_uint64_is_unsigned
    array = ParaRuby.array([1, (2**64) - 2], dtype: :uint64)

    assert_equal [(2**64) - 1, (2**64) - 2], [array.sum, array.max]
  end

  def test_float_sums_have_the_same_bits_however_they_are_split
    random = Random.new(1)
    SIZES.each do |size|
      values = Array.new(size) { (random.rand - 0.5) * (10**random.rand(12)) }

      assert_identical values.sum(&:to_r).to_f, ParaRuby.array(values).sum
    end
    assert_identical 0.0, ParaRuby.array([-0.0]).sum
  end

  def test_float32_accumulates_in_float64
    assert_in_delta 3921.569, ParaRuby.full(1_000_000, value: 1 / 255.0, dtype: :float32).sum, 0.0005
  end

  def test_no_identity_leaks_and_the_first_tie_wins
    assert_identical [Float::INFINITY, -Float::INFINITY],
                     [ParaRuby.array([Float::INFINITY] * 2).min, ParaRuby.array([-Float::INFINITY] * 3).max]
    assert_identical 0.0, ParaRuby.array([0.0] + [-0.0] * 99).min
    assert_identical(-0.0, ParaRuby.array([-0.0] + [0.0] * 99).max)
  end

  def test_nan_wins_from_any_position
    70.times do |position|
      array = ParaRuby.array(Array.new(70) { |i| i == position ? NAN : i * 1.0 })

      assert_identical NAN, array.min
      assert_identical NAN, array.max
    end
  end

  def test_tuples_compare_as_arrays_do
    rows = [[2.0, 5], [3.0, 1], [3.0, 4], [1.0, 9], [3.0, 2]]
    array = ParaRuby.array(rows, dtype: %i[float64 int64])

    assert_identical rows.max, array.max
    assert_error(TypeError, /tuples/) { array.sum }
    assert_error(ArgumentError, /true/) { ParaRuby.array([true, false]).max }
  end

  def test_sum_and_count_take_what_an_array_does
    array = ParaRuby.array([0, 2, 2])

    assert_identical [8, 4.5], [array.sum { |x| x * x }, array.sum(0.5)]
    assert_equal [2, 0, 0], [array.count(2), array.count(nil), array.count(true)]
    assert_equal(1, array.count { |x| x if x < 2 })
    assert_equal 2, array.zip(array).count([2, 2])
  end

  def test_reduce_keeps_the_order
    product = proc do |(a, b, c, d), (e, f, g, h)|
      [(a * e + b * g) % 10_007, (a * f + b * h) % 10_007, (c * e + d * g) % 10_007, (c * f + d * h) % 10_007]
    end
    SIZES.each do |size|
      matrices = Array.new(size) { |i| [i % 97 + 1, 1, 1, 0] }

      assert_equal matrices.reduce(&product), ParaRuby.array(matrices, dtype: [:int32] * 4).reduce(&product)
    end
  end

  def test_init_is_used_once_on_the_left
    append = proc { |(hash, scale), (more, by)| [(hash * by + more) % 1_000_003, scale * by % 1_000_003] }
    pairs = Array.new(300) { |i| [i, 31] }

    assert_equal pairs.reduce([5, 7], &append), ParaRuby.array(pairs, dtype: %i[int64 int64]).inject([5, 7], &append)
  end

  def test_reduce_with_a_symbol_and_an_init_of_another_type
    array = ParaRuby.array((1..25).to_a)

    assert_identical [325, 425, 325.5, 325],
                     [array.reduce(:+), array.reduce(100, :+), array.inject(0.5, :+), array.reduce(&:+)]
    assert_raises(RangeError) { array.reduce((2**63) - 1, :+) }
    assert_in_epsilon (1..25).reduce(1.0, :*), array.reduce(1.0, :*), 1e-12
    assert_raises(ArgumentError) { array.reduce }
    assert_raises(TypeError) { array.reduce(1) }
  end

  def test_a_block_that_is_vouched_for_is_regrouped
    habit = proc { |sum, x| sum + x * x }

    assert_equal tree([1, 2, 3, 4], &habit), ParaRuby.array([1, 2, 3, 4]).reduce(check: false, &habit)
  end

  def test_a_proved_sum_of_floats_is_regrouped
    values = [1e16, 1.0, -1e16, 0.1, 0.2, 0.3, 1e-300]

    assert_identical tree(values, &:+), ParaRuby.array(values).reduce(:+)
    assert_identical NAN, ParaRuby.array([1.0, NAN, Float::INFINITY, 2.0]).reduce(:+)
  end
end
