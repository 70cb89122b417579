# frozen_string_literal: true

require_relative "primitive_helper"

# Reductions along an axis and by segment.
class RunsTest < PrimitiveTest
  on_each_backend

  MAX = (2**63) - 1
  # Around the lengths at which a level is added, or its runs are dealt another way.
  LENGTHS = [1, 2, 31, 63, 64, 65, 255, 511, 512, 513, 1023, 2047, 2048, 2049, 4100].freeze

  def along(array, axis, how) = internal(:AxisReductions).new(array, axis, :reduce).send(:reduce, array, how)

  # Stored data, in as many chunks as the back end makes.
  def stored(values, dtype = :int64) = array(values, dtype).map(dtype:) { _1 }.compute

  def test_sums_along_each_axis
    LENGTHS.product([[1, 1], [3, 1], [1, 3], [2, 9]]).each do |length, (outer, inner)|
      values = integers(outer * length * inner)
      expected = values.each_slice(length * inner).map { |slab| slab.each_slice(inner).to_a.transpose.map(&:sum) }
      assert_equal expected, stored(values).reshape(outer, length, inner).sum(axis: 1).to_a, "#{length} by #{inner}"
    end
    wide = stored(integers(70 * 35)).reshape(70, 35)
    assert_equal wide.to_a.transpose.map(&:sum), wide.sum(axis: 0).to_a
  end

  def test_a_block_keeps_its_operands_in_order
    ORDERED.values_at(:polynomial_hash, :brackets).each do |block, leaf|
      LENGTHS.each do |length|
        rows = integers(2 * length).each_slice(2).to_a
        expected = rows.transpose.map { |column| column.map(&leaf).inject(&block) }
        assert_equal expected, along(array(rows).map(&leaf), 0, block).to_a
      end
    end
  end

  def test_only_a_total_can_overflow
    [3, 99].each do |length|
      row = [MAX] * (length / 2) + [-MAX] * (length / 2) + [5]
      assert_equal [5, 5], array([row, row]).sum(axis: 1).to_a
      overflowing = array([row, [MAX] * length]).sum(axis: 1)
      assert_error(RangeError, /`sum`/, /runs_test.rb:#{__LINE__ - 1}, index 1/) { overflowing.to_a }
    end
    assert_equal [(2**64) - 1], array([[2**63, MAX]], :uint64).sum(axis: 1).to_a
    assert_error(RangeError, /`sum`/) { array([[2**63, 2**63]], :uint64).sum(axis: 1).to_a }
  end

  def test_narrow_elements_have_wide_sums
    assert_equal [32_640], array([(0..255).to_a], :uint8).sum(axis: 1).to_a
    assert_equal [2, 1], array([[true, false], [true, true]], :bool).sum(axis: 0).to_a
    assert_in_delta 3921.569, ParaRuby.full(1, 1_000_000, value: 1 / 255.0, dtype: :float32).sum(axis: 1)[0], 1e-3
  end

  def test_float_sums_have_the_same_bits_however_the_work_is_cut
    matrix = -> { ParaRuby.random(3, 70_001, seed: 1) }
    one_thread = { worker: nil, device: :cpu, threads: 1, policy: nil }
    alone = internal(:Settings).with(one_thread) { matrix.call.sum(axis: 1).to_a }
    assert_identical alone, matrix.call.compute.sum(axis: 1).to_a
    assert_in_delta matrix.call[2].to_a.sum, alone[2], 1e-10
  end

  def test_the_first_extreme_wins
    [5, 100, 3000].each do |length|
      zeros = Array.new(length, 0.0).tap { _1[0] = 1.0 }.tap { _1[1] = -0.0 }
      rows = [zeros, zeros.map(&:-@), floats(length), floats(length).tap { _1[-1] = Float::NAN }]
      matrix = array(rows, :float64)
      assert_identical [-0.0, -1.0, rows[2].min, Float::NAN], matrix.min(axis: 1).to_a
      assert_identical [1.0, 0.0, rows[2].max, Float::NAN], matrix.max(axis: 1).to_a
    end
    assert_equal [[1, 2]], array([[[1, 3], [2, 0], [1, 2]]], %i[int8 uint16]).min(axis: 1).to_a
  end

  def test_faults_name_their_own_block_and_index_in_the_order_of_the_result
    line = __LINE__ + 1
    matrix = ParaRuby.tabulate(500, 3) { |y, x| 9 / ([y, x] == [7, 2] || [y, x] == [400, 1] ? 0 : 1) }
    assert_error(ZeroDivisionError, /:#{line}, index \[400, 1\]/) { matrix.sum(axis: 0).to_a }
    assert_equal 4500, matrix.sum(axis: 0)[0]
    factors = ParaRuby.tabulate(3, 500) { |y, _| y * 100 }
    assert_error(RangeError, /`reduce`.*runs_test.rb:\d+, index 1/) { along(factors, 1, proc { |a, b| a * b }).to_a }
  end

  def test_empty_shapes
    assert_equal [], ParaRuby.zeros(0, 3).sum(axis: 1).to_a
    assert_equal [0], ParaRuby.zeros(0, 300).max(axis: 1).shape
    assert_equal [], array([]).segmented_reduce([0], 0, &:+).to_a
    assert_equal [7, 7], array([]).segmented_reduce([0, 0, 0], 7, &:+).to_a
  end

  def test_segments_at_every_size
    block, leaf = ORDERED.fetch(:polynomial_hash)
    SIZES.each do |size|
      values = integers(size)
      [size / 5, 2].each do |cuts|
        offsets = [0, 0, *integers(cuts, 0..size), size, size].sort
        expected = offsets.each_cons(2).map { |from, to| values[from...to].map(&leaf).inject([5, 7], &block) }
        assert_elements expected, stored(values).map(&leaf).segmented_reduce(offsets, [5, 7], &block)
      end
    end
  end

  def test_long_segments_among_short_ones
    block, leaf = ORDERED.fetch(:matrix_product)
    offsets = [0, 0, 128, 257, 260, 260, 20_000, 20_001]
    values = integers(offsets.last)
    expected = offsets.each_cons(2).map { |from, to| values[from...to].map(&leaf).inject([2, 3, 4, 5], &block) }
    assert_elements expected, array(values).map(&leaf).segmented_reduce(array(offsets, :int32), [2, 3, 4, 5], &block)
  end

  def test_init_counts_once_and_may_widen
    assert_identical [103, 100, 103], array([1, 2, 3], :uint8).segmented_reduce([0, 2, 2, 3], 100, &:+).to_a
    assert_identical [3.5, 0.5], array([1, 2]).segmented_reduce([0, 2, 2], 0.5, &:+).to_a
    assert_identical [1.5, 0.0], array([1.5], :float32).segmented_reduce([0, 1, 1], 0, &:+).to_a
    assert_equal [false, true], array([true, false], :bool).segmented_reduce([0, 2, 2], true, &:&).to_a
  end

  def test_bad_offsets
    values = array([1, 2, 3, 4])
    reduce = ->(offsets) { values.segmented_reduce(offsets, 0, &:+) }
    assert_error(ArgumentError, /from 0 to the array's size, 4, not from 0 to 3/) { reduce.call([0, 2, 3]) }
    assert_error(ArgumentError, /must ascend, but 3 at index 1 comes before 2/) { reduce.call([0, 3, 2, 4]) }
    assert_error(ArgumentError, /must ascend/) { reduce.call([0, MAX, -MAX, 4]) }
    assert_error(ParaRuby::ShapeError, /n \+ 1 offsets/) { reduce.call([]) }
    assert_error(TypeError, /array of integers/) { reduce.call([0.0, 4.0]) }
    assert_error(TypeError, /array of integers/) { reduce.call(4) }
    assert_error(ParaRuby::ShapeError, /one dimension/) { values.reshape(2, 2).segmented_reduce([0, 4], 0, &:+) }
  end

  def test_a_fault_in_a_long_segment_names_that_segment
    values = ParaRuby.full(900, value: MAX / 100)
    sums = values.segmented_reduce([0, 3, 9, 900], 0) { |a, b| a + b }
    assert_error(RangeError, /:#{__LINE__ - 1}, index 2/) { sums.to_a }
  end

  def test_an_iteration_with_a_test_takes_a_fixed_number_of_passes_for_each_step
    sources, offsets = array((0...60).flat_map { [(_1 + 1) % 60, (_1 + 7) % 60] }), ParaRuby.range((0..120).step(2))
    ranks = ParaRuby.tabulate(60) { |i| i.zero? ? 1.0 : 0.0 }
    report = ParaRuby.profile do
      100.times do
        earlier, ranks = ranks, (ranks / 2)[sources].segmented_reduce(offsets, 0.0, check: false, &:+) * 0.8 + 0.2 / 60
        @change = (ranks - earlier).abs.sum
      end
    end
    assert_operator report.kernels, :<, 420
    assert_operator @change, :<, 1e-9
    assert_in_delta 1 / 60.0, ranks[17], 1e-9
  end

  def test_a_sparse_product_is_one_pass
    offsets = [0, *integers(299, 0..2000), 2000].sort
    columns, weights, vector = integers(2000, 0...300), integers(2000, seed: 1), integers(300)
    product = (array(vector)[array(columns)] * array(weights)).segmented_reduce(offsets, 0, &:+)
    assert_match(/Pass 1 of 1.*gather.*map.*fold/m, product.explain)
    assert_equal 1, ParaRuby.profile { product }.kernels
    expected = offsets.each_cons(2).map { |from, to| (from...to).sum { vector[columns[_1]] * weights[_1] } }
    assert_elements expected, product
  end
end
