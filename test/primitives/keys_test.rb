# frozen_string_literal: true

require "minitest/mock"
require_relative "primitive_helper"

class KeysTest < PrimitiveTest
  on_each_backend

  def counts(keys, size) = keys.tally.then { |tally| Array.new(size) { tally.fetch(_1, 0) } }

  def test_bincount_at_every_size
    [*SIZES, LARGE].product([1, 7, 70_000]).each do |size, bins|
      next if bins > 7 && size.between?(2, 4096)

      keys = integers(size, 0...bins)
      assert_elements counts(keys, bins), array(keys).bincount(bins)
    end
    assert_equal [[1, 0, 2], []], [array([2, 0, 2]).bincount.to_a, array([]).bincount.to_a]
  end

  def test_bincount_refuses_other_keys
    assert_error(IndexError, /0\.\.\.size/, /index 2/) { array([0, 1, 3]).bincount(3)[0] }
    assert_error(IndexError, /index 1/) { array([0, -1]).bincount(3).sum }
    assert_error(IndexError, /index 0/) { array([-1]).bincount.to_a }
    assert_error(IndexError, /index 0/) { array([0]).bincount(0) }
    assert_error(TypeError, /Integers/, /float64/) { ParaRuby.array([0.5]).bincount(3) }
    assert_error(ArgumentError, /negative/) { array([0]).bincount(-1) }
  end

  def binned(values, edges)
    inside = values.select { _1 >= edges.first && _1 <= edges.last }
    counts(inside.map { |x| [edges.rindex { _1 <= x }, edges.size - 2].min }, edges.size - 1)
  end

  def test_histogram_at_every_size
    edges = Array.new(7) { _1 * 0.1 - 0.3 }
    SIZES.each do |size|
      values = floats(size)
      assert_elements binned(values, edges), array(values, :float64).histogram(edges)
      assert_elements binned(values, [-0.25, 0.0, 0.25, 0.5]), array(values, :float64).histogram(3, range: -0.25..0.5)
    end
  end

  def test_histogram_puts_values_at_an_edge_on_its_right
    [[0.1, 0.7, 6], [-3.3, 1e3, 257], [1e9, 1e9 + 1, 49]].each do |low, high, bins|
      edges = Array.new(bins) { _1 * ((high - low) / bins) + low } << high
      values = edges.flat_map { [_1.prev_float, _1, _1.next_float] } + [Float::NAN, Float::INFINITY, -Float::INFINITY]
      assert_elements binned(values, edges), array(values, :float64).histogram(bins, range: [low, high])
    end
  end

  # Values at every distance from an edge: some just inside the margin where it is compared, and some outside.
  def test_histogram_is_exact_however_near_an_edge_or_far_outside
    ranges = [[0.1, 0.7, 6], [-1e9 - 1, -1e9, 49], [1e15, 1e15 + 9, 7], [-3e-307, 1e-306, 11], [-8e307, 8e307, 5]]
    ranges.each do |range|
      low, high, bins = range
      step = (high - low) / bins
      edges = Array.new(bins) { _1 * step + low } << high
      values = edges.product([1, -1], (-56..120).to_a).map { |edge, sign, power| edge + sign * step * 1.3 * 2.0**power }
      assert_elements binned(values, edges), array(values, :float64).histogram(bins, range: [low, high]), range.inspect
    end
  end

  def test_histogram_ranges
    values = ParaRuby.array([[0, 1], [2, 4]])
    assert_equal [[2, 2], [2, 1]], [values.histogram(2).to_a, values.histogram(2, range: 0...4).to_a]
    assert_equal [[0, 2, 0], [0, 0]], [array([5, 5]).histogram(3).to_a, array([]).histogram(2).to_a]
    assert_error(ArgumentError, /at least one/) { values.histogram(0) }
    assert_error(ArgumentError, /backwards/) { values.histogram(2, range: 1..0) }
    assert_error(ArgumentError, /not finite/) { ParaRuby.array([0.0, Float::NAN]).histogram(2).to_a }
    assert_error(ArgumentError, /too narrow/) { values.histogram(100, range: [1.0, 1.0.next_float]) }
    assert_error(ArgumentError, /ascend/) { values.histogram([1, 0]) }
    assert_error(TypeError, /range:/) { values.histogram(2, range: 1..) }
  end

  def by_key(values, keys, init, size, &block)
    values.zip(keys).each_with_object([init] * size) { |(value, key), all| all[key] = block.call(all[key], value) }
  end

  def test_reduce_by_keeps_each_keys_order
    block, leaf = ORDERED.fetch(:polynomial_hash)
    SIZES.product([1, 5, 300]).each do |size, bins|
      values, keys = integers(size), integers(size, 0...bins, seed: 1)
      assert_elements by_key(values.map(&leaf), keys, [7, 3], bins, &block),
                      array(values).map(&leaf).reduce_by(array(keys), [7, 3], size: bins, &block)
    end
  end

  def test_reduce_by_keeps_the_order_in_each_column_of_rows
    block, leaf = ORDERED.fetch(:polynomial_hash)
    [[1, 2, 3], [70, 3, 5], [1000, 8, 3], [600, 17, 300], [17_000, 2, 1]].each do |rows, width, bins|
      values, keys = integers(rows * width), integers(rows, 0...bins)
      columns = values.map(&leaf).each_slice(width).to_a.transpose.map { by_key(_1, keys, [7, 3], bins, &block) }
      assert_elements columns.transpose,
                      array(values).map(&leaf).reshape(rows, width).reduce_by(array(keys), [7, 3], size: bins, &block)
    end
  end

  # A polynomial hash and its power, in one word.
  PACKED_HASH = proc do |a, b|
    ((a / PRIME * (b % PRIME) + b / PRIME) % PRIME) * PRIME + (a % PRIME) * (b % PRIME) % PRIME
  end

  def test_a_few_keys_keep_their_order_without_a_sort
    fewest = internal(:Binning)::FEWEST_ROWS
    [[fewest, 1, 1], [fewest + 1, 3, 8], [fewest + 2055, 1, 64], [fewest, 2, 9]].each do |rows, width, bins|
      values = integers(rows * width, 0...PRIME).map { _1 * PRIME + 131 }
      keys = integers(rows, 0...bins).map { _1 == 5 ? 0 : _1 }
      columns = values.each_slice(width).to_a.transpose.map { by_key(_1, keys, 7 * PRIME + 3, bins, &PACKED_HASH) }
      matrix = array(values).reshape(rows, width)
      totals = without_a_sort { matrix.reduce_by(array(keys), 7 * PRIME + 3, size: bins, &PACKED_HASH) }
      assert_elements columns.transpose, totals
    end
  end

  def test_a_few_keys_across_slabs
    size = internal(:Binning)::RUN * internal(:Binning)::SLAB_RUNS + 5
    keys = ParaRuby.tabulate(size, dtype: :int8) { |i| i == 7 ? 2 : i % 2 }
    sums = without_a_sort { ParaRuby.range(size).cast(:float64).reduce_by(keys, 0.5, size: 4, &:+) }
    assert_identical [0.0], without_a_sort { ParaRuby.zeros(size).reduce_by(keys * 0, 0, size: 1, &:+) }.to_a
    assert_identical [(0...size).step(2).sum + 0.5, (1...size).step(2).sum - 6.5, 7.5, 0.5], sums.to_a
  end

  def test_among_a_few_keys_only_the_total_that_fails_raises
    size = internal(:Binning)::FEWEST_ROWS
    keys = ParaRuby.tabulate(size) { |i| i % 2 }
    totals = ParaRuby.tabulate(size) { |i| i.odd? ? 2**62 : 1 }.reduce_by(keys, 0, size: 2, check: false, &:+)
    assert_equal size / 2, totals[0]
    assert_raises(RangeError) { totals[1] }
    assert_error(IndexError, /0\.\.\.size/, /index 1\b/) { keys.reduce_by(keys, 0, size: 1, &:+).to_a }
    assert_error(IndexError, /0\.\.\.size/, /index 1\b/) { keys.reduce_by(-keys, 0, size: 2, &:+).to_a }
  end

  def test_keys_across_slabs
    size = internal(:Grouping)::SHORTEST_SLAB + 5
    keys = ParaRuby.tabulate(size) { |i| i == size - 2 ? 3 : 2 - i % 3 }
    lasts = ParaRuby.range(size).reduce_by(keys, -1, size: 65) { |_, b| b }.first(5)
    assert_equal [*(0..2).map { |key| ((size - 9)...size).select { keys[_1] == key }.last }, size - 2, -1], lasts.to_a
    assert_equal keys.to_a.tally.to_a, keys.tally.to_a
    assert_equal [2, 1, 0, 3], keys.uniq.to_a
  end

  def test_reduce_by_works_on_rows
    points = ParaRuby.array([[1.0, 10.0], [2.0, 20.0], [4.0, 40.0]])
    keys = array([2, 0, 2])
    3.times { assert_equal [[2.5, 20.5], [0.5, 0.5], [5.5, 50.5]], points.reduce_by(keys, 0.5, size: 3, &:+).to_a }
    assert_equal [[2.0, 20.0], [0.0, 0.0], [4.0, 40.0]], points.reduce_by(keys, 0) { |a, b| [a, b].max }.to_a
    assert_equal [[1.0] * 3] * 2, ParaRuby.zeros(0, 3).reduce_by(array([]), 1.0, size: 2, &:+).to_a
  end

  def test_reduce_by_refuses_bad_keys
    values = array([1, 2, 3])
    assert_error(IndexError, /0\.\.\.size/, /index 1/) { values.reduce_by([0, 2, 1], 0, size: 2, &:+).to_a }
    assert_error(ParaRuby::ShapeError, /\[3\]/, /\[2\]/) { values.reduce_by([0, 1], 0, size: 2, &:+) }
  end

  private

  def without_a_sort(&) = internal(:Grouping).stub(:of, ->(*) { flunk "the keys were sorted" }, &)
end
