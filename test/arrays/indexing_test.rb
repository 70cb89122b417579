# frozen_string_literal: true

require "helper"

class IndexingTest < ParaRubyTest
  on_each_backend

  VALUES = [10, 11, 12, 13, 14].freeze
  MATRIX = Array.new(4) { |y| Array.new(6) { |x| y * 6 + x } }.freeze

  def vector = ParaRuby.array(VALUES)

  def matrix = ParaRuby.array(MATRIX)

  def test_numbers
    (-5..4).each { |index| assert_equal VALUES[index], vector[index] }
    assert_equal [MATRIX[1][-2], MATRIX[2]], [matrix[1, -2], matrix[2].to_a]
    [5, -6, 2**70].each { |index| assert_error(IndexError, index.to_s, /length 5/) { vector[index] } }
    assert_error(IndexError, /axis 1/) { matrix[0, 6] }
    assert_error(IndexError, /too many/) { vector[0, 0] }
  end

  def test_ranges_mean_what_they_do_for_an_array
    ends = [nil, *-7..7]
    ends.product(ends, [false, true]).map { |arguments| Range.new(*arguments) }.each do |range|
      next assert_raises(IndexError) { vector[range] } if VALUES[range].nil?

      assert_equal VALUES[range], vector[range].to_a, range.inspect
    end
  end

  def test_steps
    { (0..).step(2) => [10, 12, 14], (1...4) % 2 => [11, 13], (-1..0).step(-2) => [14, 12, 10],
      (3...0).step(-1) => [13, 12, 11], (3..).step(-3) => [13, 10], (1..99).step(2**70) => [11],
      (1..3).step(-1) => [] }.each do |steps, expected|
      assert_equal expected, vector[steps].to_a, steps.inspect
    end
  end

  def test_slices_of_a_matrix
    assert_equal MATRIX.map { |row| row[2] }, matrix[0.., 2].to_a
    assert_equal MATRIX[1..2].map { |row| row[3..] }, matrix[1..2, 3..].to_a
    assert_equal [[21, 22], [9, 10]], matrix[(-1..0).step(-2), 1..][0.., 2..3].to_a
    assert_equal [4, 0], matrix[0.., 6..].shape
  end

  def test_a_bool_is_not_an_index
    assert_error(TypeError, /`eq`/, /`0\.\.`/) { vector[vector != 0] }
    assert_error(TypeError, /NilClass/) { vector[nil] }
  end

  def test_first_last_and_reverse_work_on_rows
    assert_equal [10, 14, [10, 11], [13, 14], VALUES],
                 [vector.first, vector.last, *[vector.first(2), vector.last(2), vector.last(9)].map(&:to_a)]
    assert_equal [MATRIX.first, MATRIX.last(3), MATRIX.reverse],
                 [matrix.first, matrix.last(3), matrix.reverse].map(&:to_a)
    assert_equal VALUES, vector.reverse.reverse.to_a
    assert_raises(ArgumentError) { vector.first(-1) }
  end

  def test_reshape
    assert_equal MATRIX.flatten.each_slice(8).to_a, matrix.reshape(3, -1).to_a
    assert_equal MATRIX.flatten, matrix.flatten.to_a
    assert_equal 10, vector[0..0].reshape([])[]
    assert_error(ParaRuby::ShapeError, "[4, 6]", "[5, 5]") { matrix.reshape(5, 5) }
    assert_error(ParaRuby::ShapeError, "[5, -1]") { matrix.reshape(5, -1) }
    assert_error(ParaRuby::ShapeError, /only one/) { matrix.reshape(-1, -1) }
  end

  def test_each_sees_the_scalars_in_order
    assert_equal [MATRIX.flatten, 24], [matrix.each.to_a, matrix.each.size]
    assert_equal (0...1000).to_a, ParaRuby.range(10**15).each.first(1000)
  end

  def test_indices_past_32_bits
    array = ParaRuby.range((2**32) + 5)

    assert_equal [(2**32) + 5, (2**32) + 4], [array.size, array.last]
    assert_equal (((2**32) - 2)..((2**32) + 1)).to_a, array[((2**32) - 2)..((2**32) + 1)].to_a
    assert_equal [(2**32) + 4, 4], array.reverse[(0..).step(2**32)].to_a
    assert_equal [99_999, 99_998], ParaRuby.tabulate(100_000, 100_000) { |y, x| [y, x] }[-1, -2]
  end
end
