# frozen_string_literal: true

require_relative "language_helper"

# Nested Arrays yield rows, and a matrix yields scalars.
class RowsTest < LanguageTest
  ROWS = [[1.0, 2.0], [3.0, 4.0]].freeze
  INTEGERS = [[1, 2], [4, 6]].freeze
  COLUMN = 1

  def matrix = ParaRuby.array(ROWS)

  def test_every_method_refuses_a_block_that_wants_rows
    %i[sum map select reject partition sort_by uniq count any? all? none? find_index each].each do |name|
      assert_error(ParaRuby::CompileError, /rows_test.rb:#{__LINE__}:/, /zip/) { matrix.send(name) { |x, _| x } }
    end
  end

  def test_every_way_to_take_a_row_apart_is_refused
    [proc { |x,| x }, proc { |(x, _)| x }, proc { |x, *| x }, proc { |*, y| y }, proc { _1 + _2 }, ->(x, _) { x },
     proc { |row| (x, = row) && x }].each { assert_refused(/not rows/, input: ROWS, &_1) }
    assert_error(ParaRuby::CompileError, /not rows/) { matrix.map_with_index { |(x, _), i| x + i } }
    assert_error(ParaRuby::CompileError, /not rows/) { matrix.inject(0) { |total, (x, _)| total + x } }
  end

  def test_a_captured_matrix_is_no_different
    m = matrix
    assert_refused(/not rows/) { m.sum { |x, _| x } }
    assert_refused(/not rows/) { m.inject(0) { |total, (x, _)| total + x } }
    assert_equal [[10.0, 3.0]], map([1]) { |i| [m.sum { |x| x }, m[i].find { |x, _| x }] }
  end

  def test_an_integer_that_is_indexed_as_a_row_gives_no_bit
    m = ParaRuby.array(INTEGERS)
    k = 1
    [proc { |row| row[0] }, proc { _1[-1] }, proc { |row| row[k - 1] }, proc { |row| row[COLUMN] },
     proc { |row| k.zero? ? 0 : 2 * row[k] }, proc { |row| 2.times.sum { |j| row[j] } }].each do |block|
      assert_error(ParaRuby::CompileError, /not rows/) { m.sum(&block) }
    end
    assert_error(ParaRuby::CompileError, /not rows/) { m.inject(0) { |total, row| total + row[0] } }
    assert_refused(/not rows/) { m.sum { |row| row[0] } }
  end

  def test_other_indexing_over_a_matrix_still_runs
    m = ParaRuby.array(INTEGERS)
    table = [*10..20]
    [proc { |x| table[x] }, proc { |x| x + table[0] }, proc { |x| (x >> 1) & 1 }, proc { |x| (x + 1)[0] },
     proc { |x| (x += 1) && x[0] }].each { assert_equal INTEGERS.flatten.sum(&_1), m.sum(&_1) }
    assert_equal(2, m.flatten.sum { |x| x[1] })
  end

  def test_the_advice_works
    m = matrix
    assert_equal(4.0, m[0.., 0].zip(m[0.., 1]).sum { |x, _| x })
    assert_equal(4.0, ParaRuby.array(ROWS, dtype: %i[float64 float64]).sum { |x, _| x })
    assert_equal 4.0, ParaRuby.tabulate(m.shape[0]) { |i| m[i, 0] }.sum
  end

  def test_blocks_that_want_scalars_or_tuples_still_run
    assert_equal ROWS, matrix.map(&->(x, scale = 1) { x * scale }).to_a
    assert_equal ROWS, matrix.zip(matrix).map { |x, _| x }.to_a
    assert_equal [[1.0, 2.0], [4.0, 5.0]], matrix.map_with_index { |x, i| x + i }.to_a
    assert_equal [4, 10.0], matrix.inject([0, 0.0]) { |(n, total), x| [n + 1, total + x] }
    assert_like_ruby([1, 2]) { |x, y| y ? 0 : x }
  end
end
