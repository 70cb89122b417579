# frozen_string_literal: true

require "json"
require "tmpdir"
require_relative "primitive_helper"

class ScanTest < PrimitiveTest
  on_each_backend

  MAX = (2**63) - 1

  def test_cumsum_at_every_size
    [*SIZES, LARGE].each do |size|
      values = integers(size)
      assert_elements running(values, &:+), array(values).cumsum, "size #{size}"
    end
  end

  def test_ordered_scans_at_every_size
    ORDERED.each do |name, (block, leaf)|
      SIZES.each do |size|
        values = integers(size)
        assert_elements running(values.map(&leaf), &block), array(values).map(&leaf).scan(&block), name
      end
    end
  end

  def test_an_ordered_scan_across_tiles
    block, leaf = ORDERED.fetch(:polynomial_hash)
    values = integers(LARGE)
    assert_elements running(values.map(&leaf), &block), array(values).map(&leaf).scan(&block)
  end

  # The grouping that the protocol defines: a prefix is the one before its last whole node, and then that node.
  def grouped_sums(values)
    levels = [values]
    levels << levels.last.each_slice(2).map { |a, b| b && a + b } while levels.last.size > 1
    (1..values.size).each_with_object([]) do |count, sums|
      span = count & -count
      node = levels[span.bit_length - 1][count / span - 1]
      sums << (count == span ? node : sums[count - span - 1] + node)
    end
  end

  def test_float_sums_have_the_same_bits_everywhere
    [*SIZES, LARGE].each do |size|
      values = floats(size)
      assert_elements grouped_sums(values), array(values, :float64).cumsum
    end
  end

  def test_cumsum_widens_and_does_not_drift
    assert_equal 32_640, array((0..255).to_a, :uint8).cumsum.last
    assert_identical [1, 1, 2], array([true, false, true], :bool).cumsum.to_a
    assert_equal [2**63, (2**64) - 1], array([2**63, MAX], :uint64).cumsum.to_a
    sums = ParaRuby.full(1_000_000, value: 1 / 255.0, dtype: :float32).cumsum
    assert_equal :float32, sums.dtype
    assert_in_delta 3921.569, sums.last, 1e-3
  end

  def test_cumsum_raises_only_for_a_sum_that_does_not_fit
    assert_equal [-MAX, -MAX, 0, MAX], array([-MAX, 0, MAX, MAX]).cumsum.to_a
    assert_error(RangeError, /cumsum/, /#{File.basename(__FILE__)}/, /index 2/) { array([1, MAX - 1, 1]).cumsum.to_a }
    assert_error(RangeError, /index 4/) { array([MAX] * 4 + [4]).cumsum.last }
    assert_error(RangeError, /index 1/) { array([2**63, 2**63], :uint64).cumsum.to_a }
  end

  def test_exclusive_scan_uses_init_once_on_the_left
    block, leaf = ORDERED.fetch(:polynomial_hash)
    SIZES.each do |size|
      values = integers(size)
      expected = running([[7, 3], *values.map(&leaf)], &block).take(size)
      assert_elements expected, array(values).map(&leaf).exclusive_scan([7, 3], &block)
    end
    assert_identical [0.5, 1.5, 3.5], array([1, 2, 3]).exclusive_scan(0.5, &:+).to_a
  end

  def test_segmented_scan_at_every_size
    block, leaf = ORDERED.fetch(:polynomial_hash)
    SIZES.each do |size|
      values = integers(size)
      offsets = [0, 0, *integers(size / 7, 0..size), size, size].sort
      expected = offsets.each_cons(2).flat_map { |from, to| running(values[from...to].map(&leaf), &block) }
      assert_elements expected, array(values).map(&leaf).segmented_scan(offsets, &block)
    end
  end

  def test_a_block_never_meets_two_segments
    assert_equal [MAX] * 40, array([MAX] * 40).segmented_scan(ParaRuby.range(41), &:+).to_a
  end

  def test_scans_along_each_axis
    cube = ParaRuby.array(integers(3 * 5 * 19)).reshape(3, 5, 19)
    nested = cube.to_a
    add = ->(a, b) { a.is_a?(Array) ? a.zip(b).map { add.call(*_1) } : a + b }
    assert_equal running(nested, &add), cube.cumsum(axis: 0).to_a
    assert_equal nested.map { running(_1, &add) }, cube.cumsum(axis: 1).to_a
    assert_equal nested.map { |plane| plane.map { running(_1, &add) } }, cube.cumsum(axis: -1).to_a
  end

  def test_blocks_along_an_axis
    matrix = ParaRuby.array([[1, 5], [3, 2], [2, 9]])
    assert_equal [[1, 5], [3, 5], [3, 9]], matrix.scan(axis: 0) { |a, b| [a, b].max }.to_a
    assert_equal [[10, 11], [10, 13], [10, 12]], matrix.exclusive_scan(10, axis: 1, &:+).to_a
    assert_error(ParaRuby::ShapeError, /axis:/, /\[3, 2\]/) { matrix.cumsum }
  end

  def test_diff
    SIZES.each do |size|
      values = integers(size, 0..255)
      assert_elements values.each_cons(2).map { |a, b| b - a }, array(values, :uint8).diff
    end
    assert_equal [-(2**63), MAX], array([(2**64) - 1, MAX, (2**64) - 2], :uint64).diff.to_a
    assert_equal [[2, -3]], ParaRuby.array([[1, 5], [3, 2]]).diff(axis: 0).to_a
    assert_equal [[4], [-1]], ParaRuby.array([[1, 5], [3, 2]]).diff(axis: 1).to_a
  end

  def test_two_shifted_reads_of_data_from_ruby_take_few_tasks
    Dir.mktmpdir do |folder|
      trace = File.join(folder, "trace.json")
      ParaRuby.profile { 5.times { array(integers(3000)).diff.to_a } }.save(trace)
      assert_operator JSON.parse(File.read(trace)).fetch("traceEvents").size, :<, 1000
    end
  end

  def test_empty_shapes
    empty = ParaRuby.zeros(0, 3)
    [0, 1].each do |axis|
      assert_equal [0, 3], empty.cumsum(axis:).shape
      assert_equal [0, 3], empty.scan(axis:, &:+).shape
      assert_equal [0, 3], empty.exclusive_scan(0.0, axis:, &:+).shape
    end
    assert_equal([[0, 3], [0, 2]], [0, 1].map { empty.diff(axis: _1).shape })
  end

  def test_an_error_spoils_only_what_comes_after_it
    sums = ParaRuby.range(5000).map { |i| 10 / (i - 3000) }.cumsum
    expected = running((0...3000).map { |i| 10 / (i - 3000) }, &:+)
    assert_equal expected.last, sums[2999]
    assert_equal expected.sum, sums.first(3000).sum
    assert_elements expected, sums.first(3000)
    [-> { sums[4000] }, -> { sums.sum }, -> { sums.compute }].each do |use|
      assert_error(ZeroDivisionError, /index 3000/, &use)
    end
  end

  def test_the_first_prefix_that_fails_is_named
    values = array([1] * 1000 + [MAX - 1000, 1] + [0] * 3000)
    assert_error(RangeError, /index 1001/) { values.scan(&:+).to_a }
  end

  def test_a_scan_is_lazy_and_fuses_with_the_maps_before_it
    sums = nil
    assert_equal 0, ParaRuby.profile { (sums = ParaRuby.range(5000).map { _1 * 3 }.cumsum).size }.kernels
    assert_match(/range.*map.*cumsum/m, sums.explain)
    assert_equal 1, ParaRuby.profile { sums }.kernels
  end

  def test_an_error_of_any_class_waits_until_its_element_is_needed
    values = ParaRuby.tabulate(100) { |i| i == 50 ? raise(NotImplementedError, "not yet") : 0 }

    assert_equal [0, 0], values.scan { |a, b| a + b }.first(2).to_a
    assert_match(/raises NotImplementedError/, values[50..].select(&:even?).inspect)
    kept = ParaRuby.range(10).select { |x| x > 4 }.map { |x| x == 7 ? raise(NotImplementedError, "not yet") : x }
    assert_error(NotImplementedError, "index 2") { kept.to_a }
  end
end
