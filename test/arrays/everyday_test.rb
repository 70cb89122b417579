# frozen_string_literal: true

require "helper"

# Short programs that combine parts of the library.
class EverydayTest < ParaRubyTest
  on_each_backend

  def test_an_array_that_waits_for_its_data_has_a_shape_like_any_other
    square = ParaRuby.array([[1, 2], [3, 4]])
    product = -> { square.matmul(square) }

    assert_equal [22, 32], product.call.sum(axis: 0).to_a
    assert_equal [[7, 10], [15, 22]], product.call.sort(axis: 0).to_a
    assert_equal [4, 2], ParaRuby.concat([product.call, square]).shape
    assert_equal [2, 2], product.call.tap { _1.shape.clear }.shape
  end

  def test_a_range_with_a_negative_step_is_cut_short_as_for_an_array
    values = (0..5).to_a
    array = ParaRuby.array(values)
    [-8, -1, 3, 6, 7, 9].product([nil, -6, -1, 2, 6], [-1, -2]) do |first, last, step|
      steps = (first..last).step(step)

      assert_equal values[([first, 5].min..last).step(step)], array[steps].to_a, steps
    end
    assert_equal values[(7..2).step(-2)], array[(7..2).step(-2)].to_a
    assert_raises(IndexError) { array[(9..7).step(-1)] }
  end

  def test_a_cast_that_does_not_fit_names_the_dtype
    error = assert_error(RangeError, ":uint8", "index 1") { ParaRuby.array([1, -4]).cast(:uint8).to_a }
    refute_includes error.message, "2**63"
    assert_error(RangeError, ":float32") { ParaRuby.array([1e300]).cast(:float32).to_a }
    assert_error(FloatDomainError) { ParaRuby.array([Float::NAN]).cast(:uint8).to_a }
    assert_error(RangeError, ":uint8") { ParaRuby.range(1).map(dtype: %i[int8 uint8]) { [0, -4] }.to_a }
  end

  def test_a_block_can_call_a_method_of_a_difference_array
    profile = ParaRuby::DifferenceArray.new([1, 2, 3])

    assert_equal [3, 4], ParaRuby.range(2).map { _1 + profile.size }.to_a
  end

  def test_an_array_can_index_itself_many_times
    expected = [1, 2, 0, 3]
    array = ParaRuby.array(expected)
    41.times do
      expected = expected.values_at(*expected)
      array = array[array]
    end

    assert_equal expected, array.to_a
  end
end
