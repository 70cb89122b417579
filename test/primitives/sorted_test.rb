# frozen_string_literal: true

require_relative "ordering_helper"

class SortedTest < OrderingTest
  on_each_backend

  def test_searchsorted_gives_the_first_place
    ORDER_SIZES.each do |size|
      sorted = integers(size, -50..50).sort
      values = (-52..52).to_a
      expected = values.map { |value| sorted.bsearch_index { _1 >= value } || size }

      assert_elements expected, array(sorted).searchsorted(values), size
    end
  end

  def test_searchsorted_keeps_the_shape_of_its_values
    assert_equal 1, array([1, 3, 3]).searchsorted(3)
    assert_equal [[0, 1], [3, 3]], array([1, 3, 3]).searchsorted([[1, 2], [4, 9]]).to_a
    assert_equal [0, 3], array([1]).searchsorted(ParaRuby.zeros(0, 3, dtype: :int64)).shape
  end

  def test_searchsorted_with_nan_and_zeros
    sorted = array([-INFINITY, 0.0, -0.0, INFINITY, NAN, NAN], :float64)

    assert_equal [0, 1, 1, 3, 4], sorted.searchsorted([-INFINITY, -0.0, 0.0, INFINITY, NAN]).to_a
  end

  def test_searchsorted_compares_integers_with_floats_exactly
    assert_equal [0, 2], array([2**53 + 1, 2**53 + 1]).searchsorted([2.0**53, NAN]).to_a
    assert_equal [0, 1], array([0, 2**64 - 1], :uint64).searchsorted([-1, 2**63 - 1]).to_a
    assert_equal 1, array([0, 2**64 - 1], :uint64).searchsorted(2**64 - 1)
  end

  def test_merge_sorted_puts_the_receivers_ties_first
    [0, 1, 15, 16, 17, 1025].product([0, 1, 16, 33, 4097]) do |left_size, right_size|
      left = in_order(awkward(left_size))
      right = in_order(awkward(right_size, seed: 1))

      assert_elements in_order(left + right), array(left, :float64).merge_sorted(array(right, :float64))
    end
  end

  def test_merge_sorted_of_arrays_that_do_not_overlap_or_are_not_sorted
    low, high = [0...100, 100...150].map { array(_1.to_a) }

    assert_equal (0...150).to_a, low.merge_sorted(high).to_a
    assert_equal (0...150).to_a, high.merge_sorted(low).to_a
    assert_equal 500, array(integers(200)).merge_sorted(integers(300), check: false).to_a.size
  end

  def test_unsorted_input_is_refused
    odd = array([1, 3, 2, 0])

    assert_error(ArgumentError, "receiver of searchsorted must be sorted, but 3 at index 1") { odd.searchsorted(2) }
    assert_error(ArgumentError, /receiver of merge_sorted/) { odd.merge_sorted([1]) }
    assert_error(ArgumentError, /argument of merge_sorted/) { array([1]).merge_sorted(odd) }
    assert_error(ArgumentError, /must be sorted/) { odd.select(&:positive?).merge_sorted(array([1])).to_a }
    assert_error(ArgumentError, /must be sorted/) { array([NAN, 1.0], :float64).searchsorted(1.0) }
    assert_error(ArgumentError, /must be sorted/) { array([1, 1]).zip([2, 1]).searchsorted([[1, 1]]) }
    assert_error(ArgumentError, /must be sorted/) { odd.merge_sorted(odd, check: false).searchsorted(1) }
    assert_equal 0, odd.searchsorted(-1, check: false)
  end

  def test_the_order_is_checked_once_and_never_after_a_sort
    checks = ->(sorted) { ParaRuby.profile { sorted.searchsorted([1]).then { nil } }.kernels }
    values = array([3, 1, 2])

    [array([1, 2]), array([1, 2]).freeze].each { |sorted| assert_equal [1, 0], [checks[sorted], checks[sorted]] }
    [values.sort, values.sort.dup, values.select(&:odd?).sort, values.sort.merge_sorted([2])].each do |sorted|
      assert_equal 0, checks[sorted.compute]
    end
  end

  def test_merge_sorted_widens
    assert_identical [1.0, 1.5, 2.0], array([1, 2], :int8).merge_sorted([1.5]).to_a
  end

  def test_tuples
    dtype = [:int64, [:float64]]
    left, right = [1, 2].map { |seed| in_order(integers(90, 0..3, seed:).zip(awkward(90, seed:).map { [_1] })) }

    assert_elements in_order(left + right), array(left, dtype).merge_sorted(right)
    assert_elements right.map { |value| order_of([value, *left]).index(0) }, array(left, dtype).searchsorted(right)
  end

  def test_bad_arguments
    assert_error(ParaRuby::ShapeError, /searchsorted needs one dimension/) { ParaRuby.eye(2).searchsorted([1]) }
    assert_error(ParaRuby::ShapeError, /merge_sorted needs one dimension/) { array([1]).merge_sorted([[1]]) }
    assert_error(ArgumentError, /cannot compare true with false/) { array([1]).searchsorted([true]) }
    assert_error(TypeError, /cannot compare :int64 with \[:int64\]/) { array([1]).merge_sorted(array([1]).zip) }
  end
end
