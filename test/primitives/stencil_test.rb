# frozen_string_literal: true

require_relative "primitive_helper"
require_relative "../support/stencil_edge"

class StencilTest < PrimitiveTest
  on_each_backend

  BOUNDARIES = [:clamp, :wrap, -7].freeze
  AROUND = ([-1, 0, 1].product([-1, 0, 1]) - [[0, 0]]).freeze

  # What a stencil's block takes, in plain Ruby.
  class Neighbourhood
    def initialize(nested, index, boundary)
      @nested = nested
      @index = index
      @boundary = boundary
    end

    def [](*offsets)
      shape = @index.size.times.map { |axis| axis.times.inject(@nested) { |rows, _| rows.first }.size }
      places = @index.zip(offsets, shape, @boundary).map do |at, offset, length, edge|
        StencilEdge.place(at + offset, length, edge)
      end
      places.include?(nil) ? @boundary[places.rindex(nil)] : @nested.dig(*places)
    end
  end

  def expected(source, boundary)
    nested = source.to_a
    edges = boundary.is_a?(Array) && source.dtype.is_a?(Symbol) ? boundary : [boundary] * source.ndim
    first, *others = source.shape.map { (0..._1).to_a }
    first.product(*others).map { |index| catch(:border) { yield Neighbourhood.new(nested, index, edges), *index } }
  end

  def assert_stencil(source, boundary = :clamp, &)
    result = source.stencil(boundary:, &)
    assert_equal source.shape, result.shape
    assert_elements expected(source, boundary, &), result.flatten, "#{source.shape} with #{boundary}"
  end

  # Stored data, in as many chunks as the back end makes.
  def grid(*shape) = array(integers(shape.inject(:*))).map { _1 }.compute.reshape(*shape)

  def test_one_dimension_at_every_size
    (SIZES.first(19).product(BOUNDARIES) + SIZES.drop(19).zip(BOUNDARIES.cycle)).each do |size, boundary|
      assert_stencil(grid(size), boundary) { |g| g[-2] * 1_000_000 + g[0] * 1000 - g[3] }
    end
  end

  def test_two_dimensions
    [[1, 1], [1, 70], [70, 1], [2, 3], [9, 33], [5, 131], [0, 3], [3, 0]].product(BOUNDARIES).each do |shape, boundary|
      assert_stencil(grid(*shape), boundary) { |g| g[-1, 2] * 1_000_000 + g[3, 0] * 1000 - g[0, -1] }
    end
  end

  def test_reflection_goes_back_and_forth
    assert_equal [321, 212, 123], array([1, 2, 3]).stencil(boundary: :reflect) { |g|
      g[-2] * 100 + g[-1] * 10 + g[0]
    }.to_a
    [[1], [2], [3], [200], [2, 70], [9, 3]].each do |shape|
      assert_stencil(grid(*shape), :reflect) { |g| g[-7] * 1000 + g[1] - g[4] } if shape.one?
      assert_stencil(grid(*shape), :reflect) { |g| g[-3, 1] * 1000 - g[1, -5] } unless shape.one?
    end
  end

  def test_a_boundary_for_each_axis
    [:clamp, :wrap, :reflect, 5].product([:clamp, :wrap, :reflect, -7]).each do |edges|
      assert_stencil(grid(6, 41), edges) { |g| g[-1, 2] * 1_000_000 + g[2, 0] * 1000 - g[1, -1] }
    end
    assert_stencil(grid(3, 4, 40), [1, :wrap, 2]) { |g| g[-1, 1, 1] * 1000 + g[1, 0, -1] }
    assert_error(ArgumentError, /for each axis/) { grid(3, 4).stencil(boundary: [:wrap]) { |g| g[0, 0] } }
  end

  def test_the_block_may_take_the_index
    assert_stencil(grid(150), :wrap) { |g, i| g[1] * 1000 + i }
    assert_stencil(grid(7, 50)) { |g, i, j| i.even? ? g[-1, 0] + j : g[0, (j % 3) - 1] }
  end

  def test_any_parameter_after_the_first_takes_the_index
    assert_stencil(grid(2, 9)) { |g, *index| g[0, 0] + index.sum }
    assert_stencil(grid(9)) { _1[0] + _2 } # rubocop:disable Style/NumberedParametersLimit
  end

  def test_a_read_that_is_not_used_still_makes_a_border
    assert_equal [3, 4], array([1, 2, 3, 4]).stencil(boundary: :valid) { |g| [g[-2], g[0]].last }.to_a
  end

  def test_a_block_that_reads_nothing
    assert_stencil(grid(3, 40)) { |_g, i, j| i - j }
    assert_stencil(grid(70), 0) { 1 }
  end

  def test_a_border_that_is_kept_or_left_out
    block = proc { |g, i, j| g[-1, 2] * 1000 + g[1, -1] + i * j }
    [[9, 70], [3, 4], [2, 70], [1, 1]].product([:keep, :valid, %i[keep wrap], [0, :valid]]).each do |shape, boundary|
      source = grid(*shape)
      result = source.stencil(boundary:, &block)
      wanted = expected(source, boundary, &block).zip(source.flatten.to_a).map { |new, old| new == :keep ? old : new }

      assert_elements wanted - [:valid], result.flatten, "#{shape} with #{boundary}"
    end
    assert_equal [7, 67], grid(9, 70).stencil(boundary: :valid, &block).shape
  end

  def test_a_kept_border_is_not_computed_and_joins_the_results
    source = array([0, 1, 2, 0])

    assert_equal [0, 6, 3, 0], source.stencil(boundary: :keep) { |g| 6 / g[0] + 0 * g[-1] * g[1] }.to_a
    assert_equal [6, 3], source.stencil(boundary: :valid) { |g| 6 / g[0] + 0 * g[-1] * g[1] }.to_a
    assert_equal [0.0, 1.0, 0.5, 0.0].inspect, source.stencil(boundary: :keep) { |g| (g[-1] + g[1]) / 2.0 }.to_a.inspect
    assert_equal :uint8, source.stencil(boundary: :keep, dtype: :uint8) { |g| g[1] }.dtype
  end

  def test_failures_beside_a_kept_border
    source = array([0, 1, 2, 0])

    assert_error(ZeroDivisionError, "index 2") { source.stencil(boundary: :keep) { |g| 6 / g[1] }.to_a }
    assert_error(TypeError, ":keep") { source.stencil(boundary: :keep) { |g| g[1] > 0 } }
  end

  def test_slices_of_the_interior_and_of_the_border
    source = grid(12, 60)
    block = proc { |g| g[-1, 0] * 1000 + g[1, 2] - g[0, -1] }
    whole = array(expected(source, :wrap, &block)).reshape(12, 60)
    [[1..-2, 1..-3], [1..-2, 1..-2], [0..-2, 1..-3], [5, 1..-3], [(10..1).step(-3), (2..50).step(7)],
     [1..-2, 4]].each do |at|
      assert_equal whole[*at].to_a, source.stencil(boundary: :wrap, &block)[*at].to_a, at.inspect
    end
  end

  def test_three_dimensions
    [[1, 2, 1], [4, 5, 70], [6, 40, 3]].product(BOUNDARIES).each do |shape, boundary|
      assert_stencil(grid(*shape), boundary) { |g| g[-1, 0, 1] * 1000 + g[1, -2, 0] }
    end
  end

  def test_chunks_thinner_than_the_radius
    source = in_pieces(11) { ParaRuby.range(0..10).compute }
    sums = source.stencil(boundary: 0) { |g| (-2..2).sum { g[_1] } }
    assert_equal [3, 6, 10, 15, 20, 25, 30, 35, 40, 34, 27], sums.to_a
  end

  def window_sum(around, radius)
    (-radius..radius).sum { |y| (-radius..radius).sum { |x| around[y, x] * (y + 3 * x) } }
  end

  def test_a_captured_radius_and_the_shape_compile_nothing_anew
    check = ->(radius, *shape) { assert_stencil(grid(*shape), :wrap) { |g| window_sum(g, radius) } }
    check.call(1, 6, 40)
    report = ParaRuby.profile { [[0, 3, 3], [2, 7, 80], [9, 4, 5], [40, 2, 1]].each { check.call(*_1) } }
    assert_equal 0, report.compilations
  end

  def test_offsets_from_lists_steps_and_data
    weights = [1, -4, 6, 9]
    assert_stencil(grid(7, 50), :wrap) { |g| AROUND.sum { |y, x| g[y, x] } }
    assert_stencil(grid(200)) do |g|
      total = 0
      weights.each_with_index { |weight, k| total += weight * g[k - weights.size / 2] }
      9.step(-9, -6) { |k| total += g[k] }
      total
    end
    assert_stencil(grid(200), 5) { |g| g[g[0].positive? ? -9 : 1] + g[g[0].clamp(-3, 12)] + g[g[1] % 20] }
  end

  def test_a_long_loop_that_moves_no_offset
    assert_stencil(grid(40)) do |g|
      turns = 0
      turns += 1 while turns < g[-1] + g[1]
      turns
    end
  end

  def test_an_offset_without_a_bound_is_refused
    source = array([1, 2, 3])
    assert_error(ParaRuby::CompileError, /:#{__LINE__}: cannot tell how far/) { source.stencil { |g| g[g[0]] } }
    assert_error(ParaRuby::CompileError, /how far/) { source.stencil { |g| (0..g[0]).sum { g[_1 << 30] } } }
  end

  def test_misuse
    source = array([1, 2, 3])
    assert_error(ParaRuby::CompileError, /one offset for each axis/) { source.stencil { |g| g[0, 1] } }
    assert_error(ParaRuby::CompileError, /`sum` on a stencil's neighbourhood/) { source.stencil(&:sum) }
    assert_error(ParaRuby::CompileError, /must give a number/) { source.stencil { |g| g } }
    assert_error(ArgumentError, /needs a block/) { source.stencil }
    assert_error(ArgumentError, /:clamp, :wrap/, /:mirror/) { source.stencil(boundary: :mirror) { |g| g[0] } }
    assert_error(RangeError, /boundary/) { source.stencil(boundary: 2**64) { |g| g[0] } }
    assert_error(ParaRuby::ShapeError, /1 to 3/) { ParaRuby.zeros(1, 1, 1, 1).stencil { |g| g[0, 0, 0, 0] } }
  end

  def test_dtypes_and_tuples
    assert_stencil(array([200, 0, 255], :uint8), -1) { |g| g[-1] + g[1] }
    assert_stencil(array([true, false, false, true], :bool), true) { |g| g[-1] ^ g[2] }
    assert_stencil(array([[1, 0.5], [2, 1.5], [3, 4.0]], %i[int16 float64]), [9, -1.0]) { |g| [g[1][1], g[-1][0]] }
    assert_identical [0.5, 1.0], array([1, 2]).stencil(boundary: 0.5) { |g| g[-1] }.to_a
    assert_equal :float32, array([1.0], :float32).stencil(boundary: 0) { |g| g[1] * 0.5 }.dtype
  end

  def test_maps_before_and_after_fuse
    source = grid(9, 70)
    block = proc { |g| g[-1, 0] - g[1, 1] }
    result = source.map { _1 * 3 }.stencil(boundary: :wrap, &block).map { _1 + 1 }
    assert_match(/Pass 1 of 1.*data.*map.*stencil \[9, 70\] :int64, from .*map/m, result.explain)
    assert_equal 1, ParaRuby.profile { result }.kernels
    assert_elements expected(source, :wrap, &block).map { _1 * 3 + 1 }, result.flatten
  end

  def test_a_costly_map_is_computed_once
    waves = ParaRuby.range(500).map { Math.sin(_1) }
    report = ParaRuby.profile { waves.stencil { |g| g[-1] + g[0] + g[1] } }
    assert_equal 2, report.kernels
  end

  def test_views_beneath_and_above
    source = grid(12, 90)
    block = proc { |g| g[-1, -1] * 1000 + g[1, 2] }
    assert_stencil(source[1..], &block)
    assert_stencil(source.reverse[0.., 2..], :wrap, &block)
    rows = expected(source, :clamp, &block).each_slice(90).to_a
    assert_equal rows[1..-2].map { _1[1..-2] }, source.stencil(&block)[1..-2, 1..-2].to_a
    [1, 47, 95].each do |shift|
      assert_elements(rows.flatten.drop(shift), source.stencil(&block).flatten[shift..].map { _1 })
    end
  end

  def test_only_the_elements_asked_for_are_computed
    twice = 2.times.inject(ParaRuby.range(10**13)) { |line, _| line.stencil(boundary: :wrap) { |g| g[-1] + g[1] } }
    assert_equal [(10**13), 4 * (2**40)], [twice[0], twice[2**40]]
  end

  def test_faults_name_their_own_block_and_index
    source = ParaRuby.tabulate(6, 50) { |y, x| y * 50 + x }.compute
    line = __LINE__ + 1
    huge = source.map { |x| [151, 200].include?(x) ? x << 62 : x }
    above = huge.stencil { |g| g[1, -1] + g[1, 0] }
    assert_error(RangeError, /:#{line}, index \[3, 1\]/) { above.to_a }
    assert_error(RangeError, /:#{line}, index \[4, 0\]/) { above[3..].to_a }
    assert_error(ZeroDivisionError, /:#{__LINE__}, index \[2, 9\]/) { source.stencil { |g| 1 / (g[0, 1] - 110) }.sum }
  end

  def spread(line) = line.stencil(boundary: :wrap) { |g| (g[-1] + 2 * g[1]) % PRIME }

  def step(values) = values.each_index.map { |i| (values[i - 1] + 2 * values[(i + 1) % values.size]) % PRIME }

  def test_many_steps_take_one_pass_each
    values = integers(100)
    line = array(values)
    middle = nil
    report = ParaRuby.profile do
      150.times do |turn|
        line = spread(line)
        values = step(values)
        middle = [values, line] if turn == 77
      end
      line
    end
    assert_equal 150, report.kernels
    assert_elements values, line
    assert_elements(*middle)
  end

  def test_a_wave_takes_about_one_pass_for_each_step
    before, now = [1, 2].map { integers(50, seed: _1) }
    earlier, wave = array(before), array(now)
    report = ParaRuby.profile do
      40.times do
        earlier, wave = wave, (wave - earlier + spread(wave)) % PRIME
        before, now = now, now.zip(before, step(now)).map { |own, last, pull| (own - last + pull) % PRIME }
      end
      wave
    end
    assert_operator report.kernels, :<, 50
    assert_elements now, wave
  end

  def test_explain_shows_a_pass_for_each_step
    thrice = 3.times.inject(array([1, 2, 3])) { |line, _| line.stencil { |g| g[-1] + g[1] } }
    assert_match(/Pass 3 of 3/, thrice.explain)
  end
end
