# frozen_string_literal: true

require_relative "primitive_helper"

# Every kind of reduce and scan is Ruby's left fold, whatever its block.
class FoldsTest < PrimitiveTest
  on_each_backend

  AVERAGE = proc { |mean, x| 0.9 * mean + 0.1 * x }
  CHECKSUM = proc { |hash, x| (hash * 31 + x) % PRIME }
  NAN = Float::NAN

  def states(values, init, &) = running([init, *values], &).drop(1)

  def test_blocks_that_look_associative_on_most_elements
    assert_equal 2, array([0, 1, 0, 1, 0]).inject(0) { |n, x| x.positive? ? n + 1 : n }
    assert_equal 5050, ParaRuby.range(1..100).inject(0) { |s, x| x < 1000 ? s + x : s }
    best = proc { |s, x| [s + x, x].max }
    assert_equal 8, array([5, 0, -3, 6]).inject(0, &best)
    assert_equal [5, 5, 2, 8], array([5, 0, -3, 6]).scan(&best).to_a
    rare = proc { |s, x| x == 4001 && s > 10**6 ? 0 : s + x }
    assert_equal (1..9000).inject(&rare), ParaRuby.range(1..9000).inject(&rare)
  end

  def test_in_order_at_every_size
    [*SIZES, LARGE].each do |size|
      values = floats(size)
      numbers = array(values, :float64)
      assert_identical [values.inject(0.0, &AVERAGE), values.inject(&AVERAGE)],
                       [numbers.inject(0.0, &AVERAGE), numbers.inject(&AVERAGE)]
      assert_elements running(values, &AVERAGE), numbers.scan(&AVERAGE)
    end
  end

  def test_short_branches_in_a_step
    values = floats(5000).map { _1.abs % 1 }
    [proc { |(best, run), x| x > 0.5 ? [[best, run + 1].max, run + 1] : [best, 0] },
     proc do |(on, count), x|
       next [1, count + 1] if on.zero? && x > 0.7

       on == 1 && x < 0.3 ? [0, count] : [on, count]
     end].each { |step| assert_equal states(values, [0, 0], &step), array(values).scan([0, 0], &step).to_a }
    gated = proc { |mean, x| x > 0.5 ? 0.9 * mean + x : mean }
    assert_elements states(values, 0.0, &gated), array(values).scan(0.0, &gated)
  end

  def test_only_the_arm_that_is_taken_can_raise
    largest = (2**63) - 1
    doubling = proc { |s, x| x.positive? ? s * 2 + x : s - 1 }
    assert_equal largest - 100, array([0] * 100).inject(largest, &doubling)
    assert_error(RangeError, "index 70") { array([*[0] * 70, 1, 0]).inject(largest, &doubling) }
    checked = proc do |s, x|
      next s if x <= s

      x == 7 ? raise(ArgumentError, "seven") : x + 1
    end
    assert_equal 10, array([9, 7, 7]).inject(0, &checked)
    assert_error(ArgumentError, "seven") { array([3, 7, 9]).inject(0, &checked) }
  end

  def test_a_state_crosses_slabs
    size = (1 << 22) + 5
    count = proc { |n, i| n == i ? n + 1 : -1 }
    assert_equal size, ParaRuby.range(size).inject(0, &count)
    assert_equal [size - 1, size], ParaRuby.range(size).scan(0, &count).last(2).to_a
  end

  def test_scans_with_an_init_along_each_axis
    values = integers(3 * 20_000)
    matrix = array(values).reshape(3, -1)
    rows = values.each_slice(20_000).to_a
    assert_equal rows.map { states(_1, 7, &CHECKSUM) }, matrix.scan(7, axis: 1, &CHECKSUM).to_a
    assert_equal rows.transpose.map { states(_1, 7, &CHECKSUM) }.transpose, matrix.scan(7, axis: 0, &CHECKSUM).to_a
    assert_equal rows.map { running([7, *_1[0...-1]], &CHECKSUM) }, matrix.exclusive_scan(7, axis: 1, &CHECKSUM).to_a
  end

  def test_empty_lines
    [[0, 3], [3, 0]].product([0, 1]) do |shape, axis|
      empty = ParaRuby.zeros(*shape)
      scans = [empty.scan(axis:, &AVERAGE), empty.scan(1.0, axis:, &:+), empty.exclusive_scan(0.0, axis:, &AVERAGE)]
      assert_equal([[shape, empty.to_a]] * 3, scans.map { [_1.shape, _1.to_a] })
    end
  end

  def test_segments_short_long_and_empty
    values = integers(50_000)
    [[0, 0, 3, 3, 20_000, 49_999, 50_000, 50_000], (0..50_000).step(5).to_a].each do |offsets|
      segments = offsets.each_cons(2).map { |first, past| values[first...past] }
      assert_elements segments.map { _1.inject(1, &CHECKSUM) }, array(values).segmented_reduce(offsets, 1, &CHECKSUM)
      assert_elements segments.flat_map { running(_1, &:-) }, array(values).segmented_scan(offsets, &:-)
      expected = segments.flat_map { states(_1, 1, &CHECKSUM) }
      assert_elements expected, array(values).segmented_scan(offsets, 1, &CHECKSUM)
    end
  end

  def test_by_key
    rows = integers(40_000).each_slice(2).to_a
    halving = proc { |state, x| (state + x).abs.then { |n| (n /= 2 while n > 50) || n } }
    [3, 500].product([CHECKSUM, halving]) do |size, block|
      keys = integers(rows.size, 0...size)
      groups = rows.group_by.with_index { |_, i| keys[i] }
      expected = Array.new(size + 1) { |key| groups[key]&.transpose&.map { _1.inject(5, &block) } || [5, 5] }
      assert_equal expected, array(rows).reduce_by(keys, 5, size: size + 1, &block).to_a
    end
  end

  def test_the_state_may_have_another_type
    values = floats(3000)
    numbers = array(values, :float64)
    [[[0, 0.0], proc { |(n, s), x| [n + 1, s / 2 + x] }],
     [nil, proc { |best, x| best.nil? || x > best ? x : best }],
     [5, proc { |s, x| s / 2 + x }],
     [0, proc { |s, x| x > 2 ? s + x : s / 2 + 7 }],
     [[nil, false], proc { |(last, rose), x| [x, last ? x > last : rose] }],
     [true, proc { |all, x| all && x < 0.49 }]].each do |init, block|
      assert_identical values.inject(init, &block), numbers.inject(init, &block)
    end
  end

  def test_a_scan_gives_floats_for_a_member_that_starts_as_an_integer
    assert_equal [[1, 0.5], [2, 2.0]], array([0.5, 1.5], :float64).scan([0, 0]) { |(n, s), x| [n + 1, s + x] }.to_a
  end

  def test_float32_carries_in_float64
    ones = ParaRuby.full(5, value: 1.0, dtype: :float32)
    assert_identical 2.0**24 + 5, ones.inject(2.0**24) { |s, x| s + x }
    assert_equal :float32, ones.scan(&AVERAGE).dtype
  end

  def test_regrouping_causes_no_overflow
    big = (2**63) - 1
    [[-big, 0, big, big], [-big, *[0] * 2047, big, big]].each do |values|
      assert_equal big, array(values).inject(:+)
      assert_elements running(values, &:+), array(values).scan(&:+)
      assert_equal [big], array(values).segmented_reduce([0, values.size], 0, &:+).to_a
      assert_equal [big], array(values).reduce_by([0] * values.size, 0, &:+).to_a
    end
    [[0.0, 1e300, 1e300, 1e300], [1e300, 1.0, 1e-300, 1e-300]].each do |values|
      assert_identical values.inject(:*), array(values, :float64).inject(:*)
    end
  end

  def test_regrouping_keeps_the_overflows_and_underflows_of_floats
    [[1e308, :+, [1e308, -1e308]], [1e200, :*, [1e200, 1e-200]], [1e-200, :*, [1e-200, 1e200]]].each do |init, op, rest|
      assert_identical rest.inject(init, op), array(rest, :float64).inject(init, op)
    end
    affine = proc { |(a, b), (c, d)| [a * c, b * c + d] }
    maps = [[1.0, 1e300], [1.0, 0.0], [1e-200, 0.0], [1e-200, 0.0]]
    assert_identical maps.inject(&affine), array(maps, %i[float64 float64]).inject(&affine)
    assert_elements running(maps, &affine), array(maps, %i[float64 float64]).scan(&affine)
  end

  def test_nan_and_signed_zeros_in_a_proved_fold
    blocks = proc { |a, b| a > b ? a : b }, proc { |a, b| b > a ? b : a } # rubocop:disable Style/MinMaxComparison
    blocks.each do |block|
      [[1.0, 9.0, NAN, 2.0], [NAN, 1.0, 2.0, 3.0], [0.0, -0.0, -0.0, 0.0, -0.0]].each do |values|
        assert_identical values.inject(&block), array(values, :float64).inject(&block)
        assert_elements running(values, &block), array(values, :float64).scan(&block)
      end
    end
  end

  def test_the_first_error_is_rubys
    values = ParaRuby.range(5000).map { |i| i == 4000 ? Integer.sqrt(-i) : i - 3000 }
    divide = proc { |s, x| s + 7 / x }
    assert_error(ZeroDivisionError, "folds_test.rb") { values.inject(0, &divide) }
    assert_equal (-3000..-1).inject(0, &divide), values.scan(0, &divide)[2999]
    assert_error(ZeroDivisionError, /index 3000/) { values.scan(0, &divide).to_a }
    assert_raises(Math::DomainError) { values.inject(0, &CHECKSUM) }
  end

  def test_states_that_no_columns_can_hold
    numbers = array([1, 2, 3])
    assert_error(ParaRuby::CompileError, /keep its form/) { numbers.reduce { |a, b| [a, b] } }
    assert_error(ParaRuby::CompileError, /keep its length/) { numbers.reduce([0]) { |(a), b| [a, b] } }
    assert_error(TypeError, /init of a fold/) { numbers.reduce("") { |a, _| a } }
    assert_error(TypeError, /nil/) { numbers.scan(nil) { |a, _| a }.to_a }
  end

  def test_a_state_may_be_changed_in_place
    values = integers(300)
    count = proc do |rows, x|
      rows[x % 2][x % 3] += 1
      rows
    end
    table = -> { Array.new(2) { Array.new(3, 0) } }
    assert_equal values.inject(table.call, &count), array(values).inject(table.call, &count)
    assert_error(ArgumentError, /one Array twice/) { array(values).inject([[0, 0, 0]] * 2, &count) }
    assert_error(ParaRuby::CompileError, /in its state twice/) do
      array(values).inject(table.call) { |rows, x| [count.call(rows, x)[0]] * 2 }
    end
    assert_equal [[3], [0]], array([1, 2]).inject([[0]] * 2) { |((sum), other), x| [[sum + x], other] }
  end

  def test_a_block_that_wants_rows_is_refused
    matrix = array([[1, 2], [3, 4]])
    assert_error(ParaRuby::CompileError, /not rows/) { matrix.inject(0) { |s, (x, _)| s + x } }
    assert_error(ParaRuby::CompileError, /not rows/) { matrix.inject { |(a, _), b| [a, b] } }
    assert_equal [4, 10], matrix.inject([0, 0]) { |(n, s), x| [n + 1, s + x] }
  end
end
