# frozen_string_literal: true

require_relative "linalg_helper"

# Each unknown of a solve, against exact arithmetic.
class SolveAccuracyTest < ParaRubyTest
  include LinalgHelper

  on_each_backend

  # Gauss-Jordan elimination in Rationals. These matrices have no zero on the diagonal along the way.
  def exact_solution(a, b)
    rows = a.zip(b).map { |row, wanted| [*row, wanted].map(&:to_r) }
    rows.each_index do |k|
      pivot = rows[k].map { _1 / rows[k][k] }
      rows = rows.map.with_index { |row, i| i == k ? pivot : row.zip(pivot).map { |one, other| one - row[k] * other } }
    end
    rows.map(&:last)
  end

  def errors_of(a, b, precision)
    x = ParaRuby.solve(a, b, precision:).to_a
    x.zip(exact_solution(a, b)).map { |found, exact| (found.to_r / exact - 1).abs.to_f }
  end

  def outcome_of(a, b, precision)
    ParaRuby.solve(a, b, precision:).to_a
  rescue ParaRuby::SingularMatrix
    :singular
  end

  def scales(count, most) = Array.new(count) { 2.0**random.rand(-most..most) * random.rand(1.0..2.0) }

  def test_a_large_row_does_not_hide_the_errors_of_the_others
    a, b = [[1e12, 0, 0], [0, 1, 1], [0, 1, 1.0000003]], [1e12, 2, 2.0000003]

    PRECISIONS.each { assert_operator errors_of(a, b, _1).max, :<, 1e-9 }
  end

  def test_every_unknown_has_its_digits_however_rows_and_columns_are_scaled
    [0, 5, 30, 400].product([0, 5, 30, 400], [2, 9]) do |row_range, column_range, order|
      rows, columns = scales(order, row_range), scales(order, column_range)
      a = rows.map { |row| columns.map { |column| row * column * (random.rand - 0.5) } }
      b = rows.map { _1 * random.rand }

      assert_operator errors_of(a, b, :mixed).max, :<, 1e-14
      assert_operator errors_of(a, b, :double).max, :<, 1e-11
      assert_equal 0, ParaRuby.profile { ParaRuby.solve(a, b) }.fallbacks
    end
  end

  def test_small_unknowns_of_a_separate_part_have_their_digits
    a = [[3.1, 0.7, 0, 0], [0.2, 1.9, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1.001]]

    [1e-10, 1e-30, 1e-50, 1e-300].each { assert_operator errors_of(a, [1, 2, _1, 3 * _1], :mixed).max, :<, 1e-12 }
  end

  def test_a_singular_matrix_raises_even_if_its_system_has_solutions
    PRECISIONS.each { assert_equal :singular, outcome_of([[1, 3], [7, 21]], [4, 28], _1) }
  end

  def test_both_precisions_treat_a_singular_matrix_alike
    [*2..7].product([*1..9]) do |order, factor|
      a = integers(order, order, -9..9).tap { |rows| rows[-1] = rows[0].map { _1 * factor } }

      assert_equal(*PRECISIONS.map { outcome_of(a, a.map(&:sum), _1) })
    end
  end

  def test_entries_at_the_ends_of_the_range
    [2.0**-1070, 2.0**-1040, 2.0**-140, 2.0**1021].product(PRECISIONS) do |scale, precision|
      a = [[4, 1], [2, 3]].map { |row| row.map { _1 * scale } }

      assert_equal [1, 1], outcome_of(a, [5 * scale] * 2, precision)
    end
  end

  def test_right_hand_sides_that_span_the_range
    [[1e308, 5e-324], [1e308, 1e-305], [1e300, 1e-300], [5e-324, 0.0]].product(PRECISIONS) do |b, precision|
      assert_equal b.reverse, outcome_of([[0, 1], [1, 0]], b, precision)
    end
  end

  # No scaling of rows or columns shows this one beforehand. The second pivot is 2**-1040.
  def test_a_tiny_pivot_that_is_left_by_elimination
    tiny = 2.0**-1040
    a = [[1, 1, 0, 0], [0, tiny, 1, 0], [0, tiny / 2, 0, 1], [0, 0, 1, 1]]

    PRECISIONS.each { assert_equal [-1, 1, 0, 0], outcome_of(a, [0, tiny, tiny / 2, 0], _1) }
  end
end
