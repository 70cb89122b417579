# frozen_string_literal: true

require "helper"

class MakeTest < ParaRubyTest
  on_each_backend

  def test_range
    [0, 5, 3..7, 3...7, 7..3, -2..2, (1..10).step(4), (1...9).step(4), (5..-5).step(-3), (5...-4).step(-3),
     ((2**63) - 3)...(2**63), (-(2**63)..((2**63) - 1)).step((2**64) - 1)].each do |limits|
      assert_equal (limits.is_a?(Integer) ? 0...limits : limits).to_a, ParaRuby.range(limits).to_a
    end
  end

  def test_bad_ranges
    [1.., 0.0..1.0, "a".."c", nil, 2.5].each { |bad| assert_error(TypeError, /Integer/) { ParaRuby.range(bad) } }
    assert_error(ParaRuby::ShapeError, /negative/) { ParaRuby.range(-1) }
    assert_error(RangeError, /64 bits/) { ParaRuby.range(((2**63) - 1)..(2**63)) }
  end

  def test_tabulate_passes_an_index_per_axis
    expected = Array.new(2) { |z| Array.new(3) { |y| Array.new(5) { |x| [z, y, x] } } }
    array = ParaRuby.tabulate(2, 3, 5) { |z, y, x| [z, y, x] }

    assert_equal [[2, 3, 5], 30, 3, %i[int64 int64 int64]], [array.shape, array.size, array.ndim, array.dtype]
    assert_equal expected, array.to_a
  end

  def test_tabulate_truncates_to_a_dtype_and_checks_its_range
    array = ParaRuby.tabulate([200], dtype: :uint8) { |i| i * 1.5 }

    assert_equal [0, 1, 3, 4], array.first(4).to_a
    assert_error(RangeError, /index 171/) { array.to_a }
  end

  def test_constants
    assert_identical [[0.0, 0.0]], ParaRuby.zeros(1, 2).to_a
    assert_identical [[1.0, 1.0]], ParaRuby.ones([1, 2]).to_a
    assert_identical [7, 7], ParaRuby.full(2, value: 7).to_a
    assert_identical [[1, true]] * 2, ParaRuby.ones(2, dtype: %i[int64 bool]).to_a
    assert_identical [[3, false]] * 2, ParaRuby.full(2, value: [3, false]).to_a
    assert_equal :float32, ParaRuby.full(2, value: 1, dtype: :float32).dtype
    assert_error(TypeError, /nil/) { ParaRuby.full(2, value: nil) }
  end

  def test_eye_and_linspace
    assert_identical [[1.0, 0.0], [0.0, 1.0]], ParaRuby.eye(2).to_a
    assert_identical [0.0, 0.25, 0.5, 0.75, 1.0], ParaRuby.linspace(0, 1, 5).to_a
    assert_identical 0.3, ParaRuby.linspace(0.1, 0.3, 50).last
    assert_identical [[2.0], []], [ParaRuby.linspace(2, 9, 1).to_a, ParaRuby.linspace(2, 9, 0).to_a]
  end

  def test_bad_shapes_raise_at_once
    assert_error(ParaRuby::ShapeError, /64 bits/) { ParaRuby.zeros((2**62) + 1, 4) }
    assert_error(ParaRuby::ShapeError, /64 bits/) { ParaRuby.tabulate(2**64) { 0 } }
    assert_error(ParaRuby::ShapeError, /64 bits/) { ParaRuby.zeros(0, 2**62, 2**62) }
    assert_error(ParaRuby::ShapeError, /negative/) { ParaRuby.zeros(2, -1) }
    assert_error(ParaRuby::ShapeError, /32 dimensions/) { ParaRuby.zeros([1] * 33) }
    assert_error(TypeError, /2\.5/) { ParaRuby.zeros(2.5) }
    assert_error(ArgumentError, /length/) { ParaRuby.zeros }
    assert_error(ArgumentError, /block/) { ParaRuby.tabulate(3) }
    assert_error(ArgumentError, /unknown dtype :double/) { ParaRuby.zeros(3, dtype: :double) }
  end

  def test_an_array_too_big_for_memory_raises_only_when_it_is_stored
    [10**13, 2**61, 2**62].each do |size|
      assert_equal size - 1, ParaRuby.range(size).last
      assert_raises(ParaRuby::OutOfMemory) { ParaRuby.range(size).compute }
    end
  end

  def test_concat_along_each_axis
    left, right = [[1, 2], [3, 4]], [[5, 6], [7, 8]]

    assert_equal left + right, ParaRuby.concat([left, right]).to_a
    assert_equal [[1, 2, 5, 6], [3, 4, 7, 8]], ParaRuby.concat([left, right], axis: -1).to_a
    assert_equal [[1, 2, 9], [3, 4, 0]], ParaRuby.concat([left, [[9], [0]]], axis: 1).to_a
  end

  def test_concat_widens_and_skips_empty_parts
    assert_identical [0.0, 1.0, 2.5], ParaRuby.concat([ParaRuby.range(2), ParaRuby.range(0), [2.5]]).to_a
  end

  def test_concat_of_many_parts
    parts = Array.new(64) { |part| Array.new(part % 3 + 1) { |i| part * 10 + i } }

    assert_equal parts.flatten, ParaRuby.concat(parts).to_a
  end

  def test_bad_concats
    assert_error(ParaRuby::ShapeError, "[1, 2]", "[1, 3]") { ParaRuby.concat([[[1, 2]], [[1, 2, 3]]]) }
    assert_error(ParaRuby::ShapeError, /no axis 1/) { ParaRuby.concat([[1], [2]], axis: 1) }
    assert_error(TypeError, /:int64 and :bool/) { ParaRuby.concat([[1], [true]]) }
    assert_error(ArgumentError, /at least one/) { ParaRuby.concat([]) }
  end
end
