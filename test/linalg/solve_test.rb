# frozen_string_literal: true

require_relative "linalg_helper"

class SolveTest < ParaRubyTest
  include LinalgHelper

  on_each_backend

  def hilbert(order) = Array.new(order) { |i| Array.new(order) { |j| 1.0 / (i + j + 1) } }

  # The solution as an Array, and the profile.
  def solved(a, b, **options)
    x = ParaRuby.solve(a, b, **options)
    profile = ParaRuby.profile { x }
    [x.to_a, profile]
  end

  # The orders lie around the edges of panels and of triangles.
  def test_agrees_with_reference_lapack
    [[1, 1], [2, 3], [7, 1], [31, 2], [32, 1], [33, 70], [64, 1], [65, 5], [97, 1], [300, 3], [5, 1100]].each do |sizes|
      PRECISIONS.each { assert_solve_agrees(*sizes, _1) }
    end
  end

  def test_only_mixed_precision_refines_and_only_a_few_right_hand_sides
    a = uniform(120, 120)
    steps = [[8, :mixed], [8, :double], [9, :mixed]].map do |sides, precision|
      solved(a, uniform(120, sides), precision:).last.refinements
    end

    assert_equal [true, false, false], steps.map(&:positive?)
  end

  def test_what_float32_solves_exactly_is_not_refined
    x, profile = solved([[0, 2], [4, 0]], [1, 1])

    assert_identical [[0.25, 0.5], 0, 0], [x, profile.refinements, profile.fallbacks]
  end

  def test_hilbert_falls_back_and_passes_the_residual_check
    a, b = hilbert(12), [1.0] * 12
    x, profile = solved(a, b)

    assert_equal 1, profile.fallbacks
    assert_small_residual a, x, b
  end

  def test_what_is_beyond_the_range_of_float32_is_scaled_into_it
    { [[[2.0**200, 0], [0, 1]], [1, 1]] => [2.0**-200, 1], [[[2, 0], [0, 1]], [4e60, 1e57]] => [2e60, 1e57],
      [[[2.0**-100]], [2.0**100]] => [2.0**200], [[[2.0]], [1e-60]] => [5e-61] }.each do |system, expected|
      x, profile = solved(*system)

      assert_equal [expected, 0], [x, profile.fallbacks]
    end
  end

  def test_falls_back_at_once_on_infinity_or_a_zero_pivot
    { [[[1, 1], [1, 1 + 2.0**-40]], [0, 1]] => [-(2.0**40), 2.0**40],
      [[[Float::INFINITY]], [1]] => [0] }.each do |system, expected|
      x, profile = solved(*system)

      assert_equal [expected, 0, 1], [x, profile.refinements, profile.fallbacks]
    end
  end

  def test_pivots_on_the_largest_entry_of_a_column
    PRECISIONS.each { assert_equal [1.0, 1.0], solved([[1e-20, 1], [1, 1]], [1, 2], precision: _1).first }
  end

  def test_a_singular_matrix_raises_with_its_column
    [0, 40, 99].product(PRECISIONS) do |column, precision|
      a = uniform(100, 100).each { _1[column] = 0.0 }
      x = ParaRuby.solve(a, [1.0] * 100, precision:)

      assert_equal column, Netlib.dgesv(a, [[1.0]] * 100)
      assert_error(ParaRuby::SingularMatrix, "column #{column} ", __FILE__) { x.to_a }
    end
    assert_error(ParaRuby::SingularMatrix) { (ParaRuby.solve([[1, 2], [2, 4]], [1, 1]) * 2.0).sum }
    assert_match(/raises ParaRuby::SingularMatrix|pending/, ParaRuby.solve([[0]], [1]).inspect)
  end

  def test_nan_in_the_matrix_gives_nan_without_factoring
    PRECISIONS.each do |precision|
      x, profile = solved(uniform(70, 70).tap { _1[69][3] = Float::NAN }, [1.0] * 70, precision:)

      assert_identical [[Float::NAN] * 70, 0, 0], [x, profile.refinements, profile.fallbacks]
    end
  end

  def test_nan_in_one_right_hand_side_spares_the_others
    a, b = uniform(20, 20), uniform(20, 2).tap { _1[4][0] = Float::NAN }
    x, profile = solved(a, b)

    assert_equal [true, 0], [x.all? { _1.first.nan? }, profile.fallbacks]
    assert_small_residual a, x.map(&:last), b.map(&:last)
  end

  def test_shapes_and_dtypes
    assert_empty ParaRuby.solve(ParaRuby.ones(0, 0), [])
    assert_equal [[], []], ParaRuby.solve(ParaRuby.eye(2), [[], []]).to_a
    assert_identical [0.1], ParaRuby.solve(array([[10]], :float32), array([1], :float32), precision: :double).to_a
    stack = [[[2, 0], [0, 4]], [[0, 1], [1, 0]]]

    assert_equal [[1, 2], [8, 2]], ParaRuby.solve(stack, [2, 8]).to_a
    assert_equal [[[1], [2]], [[8], [2]]], ParaRuby.solve(stack, [[2], [8]]).to_a
    assert_equal [[[1], [2]], [[2], [1]]], ParaRuby.solve(stack.first, [[[2], [8]], [[4], [4]]]).to_a
  end
end
