# frozen_string_literal: true

require "helper"

# Sums, statistics and products that lose digits, or overflow on the way, if they are taken plainly.
class AccuracyTest < ParaRubyTest
  on_each_backend

  NAN = Float::NAN
  INFINITY = Float::INFINITY
  TIME = 1_700_000_000_000_000_001
  # Along an axis, the last is combined in levels.
  LENGTHS = [8, 200].freeze

  # The result for the whole vector, and for a line along each axis of a matrix whose other lines are harmless.
  def each_way(name, values, *arguments, dtype: nil)
    vector = ParaRuby.array(values, dtype:)
    matrix = ParaRuby.array([[1] * values.size, values, [1] * values.size], dtype: vector.dtype)
    [vector.public_send(name, *arguments), matrix.public_send(name, *arguments, axis: 1).to_a[1],
     matrix.transpose.public_send(name, *arguments, axis: 0)[1]]
  end

  def assert_each_way(expected, name, values, ...)
    assert_identical [expected] * 3, each_way(name, values, ...), "#{name} of #{values.first(8)}"
  end

  def padded(values, length) = values + [0.0] * (length - values.size)

  def exact_variance(values)
    mean = values.sum(&:to_r) / values.size
    values.sum { (_1.to_r - mean)**2 } / (values.size - 1)
  end

  def test_sums_are_compensated
    LENGTHS.each do |length|
      [[1e100, 1.0, -1e100], [0.1, 0.2, 0.3], [0.0, 1e200, -1e200, 1e100, -1e100, 1.0], [1.0, -1.0],
       [1e-290, 5e-324, -1e-290], [-1e308, 0.0, 1e308, 1e308]].each do |terms|
        values = padded(terms, length)
        assert_each_way values.sum, :sum, values
        assert_each_way values.sum / length, :mean, values
      end
    end
  end

  def test_no_sum_is_less_accurate_than_rubys
    random = Random.new(1)
    [5, 63, 64, 1025].product([0, 8, 300]) do |size, digits|
      halves = Array.new(size / 2) { (random.rand - 0.5) * (10.0**random.rand(-digits..digits)) }
      values = (halves + halves.map(&:-@) + [random.rand] * (2 - size % 2)).shuffle(random:)
      exact = values.sum(&:to_r)

      each_way(:sum, values).each { assert_operator (_1.to_r - exact).abs, :<=, (values.sum.to_r - exact).abs }
    end
  end

  def test_infinities_nan_and_zeros_are_as_in_ruby
    LENGTHS.each do |length|
      [[INFINITY, 1.0], [-INFINITY, -INFINITY], [INFINITY, -INFINITY], [1.0, NAN], [NAN, INFINITY],
       [-1e308, 0.0, 1e308, 1e308, -INFINITY]].each { assert_each_way _1.sum, :sum, padded(_1, length) }
      assert_each_way 0.0, :sum, [-0.0] * length
      assert_each_way INFINITY, :sum, [1e308] * length
      assert_each_way NAN, :var, padded([INFINITY], length)
    end
  end

  def test_the_init_is_compensated_too
    LENGTHS.each do |length|
      assert_each_way 1.0, :sum, padded([1.0, -1e100], length), 1e100
      assert_each_way 0.5, :sum, padded([0.5, -2.0**70], length), 2**70
      assert_each_way(-INFINITY, :sum, padded([1.0], length), -INFINITY)
    end
    assert_each_way 1.0, :sum, [2**60, 1], -2.0**60
    assert_each_way 2.0**64, :sum, [2**62] * 4, 0.0
    assert_identical [-0.0, 1.5], [ParaRuby.zeros(0).sum(-0.0), ParaRuby.range(0).sum(1.5)]
  end

  def test_the_sum_of_a_selection
    assert_identical 1.0, ParaRuby.array([1e100, 7.0, 1.0, -1e100]).reject { (_1 - 7).zero? }.sum
  end

  def test_ordinary_data_takes_no_more_passes
    [[0.1, 0.7], [0.0, 0.0], [0.1, 0.1], [NAN, 1.0], [-INFINITY, 1.0]].each do |pair|
      vector = ParaRuby.array(pair * 4)
      matrix = vector.reshape(2, 4)
      work = [-> { vector.sum }, -> { vector.mean }, -> { vector.stddev }, -> { vector.prod },
              -> { matrix.sum(axis: 1) }, -> { matrix.stddev(axis: 1) }]

      assert_equal([1, 1, 2, 1, 1, 2], work.map { ParaRuby.profile(&_1).kernels }, pair)
    end
  end

  def test_a_careful_line_changes_no_other_and_raises_no_error_early
    random = Random.new(2)
    rows = [Array.new(100) { random.rand }, padded([1e100, 1.0, -1e100], 100), [-1.0] * 100]
    sums = -> { ParaRuby.array(rows).map { |x| x.between?(-2, -0.5) ? Math.sqrt(x) : x }.sum(axis: 1) }
    kept = sums.call

    assert_identical [sums.call[0], 1.0], sums.call.first(2).to_a
    assert_identical [sums.call[0], 1.0], ParaRuby.tabulate(2) { kept[_1] }.to_a
    assert_raises(Math::DomainError) { kept.to_a }
  end

  def test_float32_carries_in_float64_and_an_axis_keeps_its_dtype
    values = ParaRuby.array([[2.0**24, 1.0, 1.0]], dtype: :float32)

    assert_identical [2.0**24 + 2] * 2, [values.sum, values.sum(axis: 1)[0]]
    assert_identical 1.0, ParaRuby.array([1e30, 1.0, -1e30], dtype: :float32).sum
    %i[sum mean var stddev prod].product([values, values[0.., 0...0]]) do |name, array|
      assert_equal :float32, array.public_send(name, axis: 1).dtype
    end
    assert_raises(RangeError) { ParaRuby.full(1, 2, value: 3e38, dtype: :float32).sum(axis: 1).to_a }
  end

  def test_large_integers_keep_their_digits
    assert_each_way 10.0, :stddev, [TIME, TIME + 10, TIME + 20]
    assert_each_way 10.0, :stddev, [-TIME, -TIME - 10, -TIME - 20]
    assert_each_way 10.0, :stddev, [2**64 - 1, 2**64 - 11, 2**64 - 21], dtype: :uint64
    assert_each_way 0.5, :mean, [2**60 + 1, -2**60]
    assert_each_way 2.0**64, :mean, [2**64 - 1] * 3, dtype: :uint64
  end

  def test_variances_are_right_to_the_last_digits
    [[1e15 + 1, 1e15 + 2, 1e15 + 4], [0.1] * 999 + [0.1.next_float], [-1] * 999 + [0], [-2**63, 2**63 - 1, 5],
     Array.new(1000) { TIME + _1 * _1 }].each do |values|
      each_way(:var, values).each { assert_in_epsilon exact_variance(values).to_f, _1, 1e-14 }
    end
  end

  def test_equal_elements_have_no_variance
    [3, 7, 1001].product([0.1, 1e15 / 3, 1.7e308, 3e-310, TIME]) do |size, value|
      assert_each_way 0.0, :stddev, [value] * size
    end
  end

  def test_a_result_that_fits_does_not_overflow_or_underflow_on_the_way
    [2, 128].each { assert_each_way 1.5e308, :mean, [1.5e308] * _1 }
    [1e200, 1e-200, 1.7e308, 5e-324, 1e-160].each { assert_each_way _1, :stddev, [_1, 0.0, -_1] }
    assert_each_way INFINITY, :var, [1e200, -1e200]
    assert_each_way 2.0**1022, :var, [2.0**511, -2.0**511] * 50 + [0.0]
  end

  def test_only_the_whole_product_has_to_fit
    LENGTHS.each do |length|
      ones = [1] * (length - 4)
      assert_each_way(-2**63, :prod, [2**62, 2, -1, 1] + ones)
      assert_each_way 0, :prod, [2**62] * (length - 1) + [0]
      assert_each_way 2**64 - 1, :prod, [2**32 - 1, 2**32 + 1, 1, 1] + ones, dtype: :uint64
    end
  end

  def test_no_part_of_a_product_of_floats_overflows_or_underflows
    LENGTHS.each do |length|
      ones = [1] * (length - 4)
      [[2.0**-900, 2.0**900, 2.0**900, 2.0**-899], [2.0**900, 2.0**-900, 2.0**-900, 2.0**901],
       [5e-324, 0.5, 2.0**1023, 2.0**53]].each { assert_each_way 2.0, :prod, _1.rotate + ones }
      assert_each_way 5e-324, :prod, [2.0**-600, 2.0**-600, 2.0**126, 1.0] + ones
    end
    assert_each_way INFINITY, :prod, [1e300] * 20
    assert_each_way(-0.0, :prod, [-1e-300] * 21)
    assert_each_way NAN, :prod, [0.0, INFINITY]
  end

  def test_a_product_that_does_not_fit_raises
    [[[2**62, 2], :int64], [[2**62, 2**62], :int64], [[-2**63, -1], :int64], [[3] * 999, :int8],
     [[2**32, 2**32], :uint64]].each do |values, dtype|
      assert_error(RangeError, /product does not fit/) { ParaRuby.array(values, dtype:).prod }
      assert_error(RangeError, /product does not fit/) { ParaRuby.array([values], dtype:).prod(axis: 1).to_a }
    end
  end

  def test_linspace_at_both_ends_of_the_range
    assert_identical [-1e308, -5e307, 0.0, 5e307, 1e308], ParaRuby.linspace(-1e308, 1e308, 5).to_a
    assert_identical [-Float::MAX, Float::MAX], ParaRuby.linspace(-Float::MAX, Float::MAX, 2).to_a
    assert_identical 5e-324, ParaRuby.linspace(0, 1e-323, 101)[50]
  end

  def test_histograms_of_wide_ranges_and_large_integers
    assert_equal [2, 3], ParaRuby.array([-1e308, -5e-324, 0.0, 3.0, 1e308]).histogram(2).to_a
    times = ParaRuby.array([0, 9, 10, 20, 21].map { TIME + _1 })

    assert_equal [2, 2], times.histogram(2, range: TIME..(TIME + 20)).to_a
    assert_equal [3, 2], times.histogram(2).to_a
    assert_equal [1, 1], ParaRuby.array([-1, 0]).histogram(2, range: -TIME..TIME).to_a
  end

  def test_an_integer_is_never_rounded_unasked
    odd = ParaRuby.array([2**53 + 1])

    assert_identical [2.0**60, 0.5], ParaRuby.concat([[2**60], [0.5]]).to_a
    assert_error(RangeError, /concat would round/) { ParaRuby.concat([odd, [0.5]]).to_a }
    assert_error(RangeError, /concat would round/) { ParaRuby.concat([odd.zip, ParaRuby.ones(1).zip]).to_a }
    assert_error(RangeError, /merge_sorted would round/) { odd.merge_sorted([0.5]).to_a }
    assert_error(RangeError, /stencil would round/) { odd.stencil(boundary: 0.0) { |g| g[0] }.to_a }
    assert_error(RangeError, /stencil would round/) { ParaRuby.ones(1).stencil(boundary: odd[0]) { |g| g[1] } }
  end
end
