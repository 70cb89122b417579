# frozen_string_literal: true

require_relative "../helper"

# Blocks that a CPU writes in a way of their own: narrow lanes, unrolled stencils and regrouped loops.
class LanesTest < ParaRubyTest
  on_each_backend only: %w[embedded]

  PIXELS = Array.new(5) { |y| Array.new(203) { |x| (x * 37 + y * 101) * x % 256 } }.freeze

  def test_a_stencil_takes_captured_weights_of_any_size
    [[1, 2, 1], [-300, 7, 0], [2**15, 1, 2**15], [2**20, -(2**25), 3]].each do |weights|
      blurred = assert_stencil_like_ruby do |g|
        (-1..1).sum { |dy| (-1..1).sum { |dx| weights[dy + 1] * weights[dx + 1] * g[dy, dx] } } / 9
      end
      assert_includes blurred.explain(ir: true), "lanes of 32 bits"
    end
  end

  def test_one_kernel_is_a_stencil_unrolled_strided_and_narrow
    gains = Array.new(203) { _1 % 5 }
    blur = ->(g) { (-1..1).sum { |dy| (-1..1).sum { |dx| g[dy, dx] } } }
    kernel = -> { ParaRuby.array(PIXELS, dtype: :uint8).stencil(&blur) * ParaRuby.array(gains, dtype: :uint8) }
    listing = kernel.call.explain(ir: true)

    assert_empty %w[assume_interior unrolling scalarise_addresses] - listing.scan(/^fast element after (\w+)/).flatten
    assert_match(/proven neighbour.*strided_load.*^fast element runs in \d x \d+ lanes of (16|32) bits/m, listing)
    expected = assert_stencil_like_ruby(&blur).to_a.flat_map { |row| row.zip(gains).map { _1 * _2 } }
    assert_sinks_give(expected) { kernel.call.flatten }
  end

  def test_a_stencil_feeds_every_sink_from_its_interior
    edges = ->(g) { (g[0, 1] - g[0, -1]).abs + (g[1, 0] - g[-1, 0]).abs + g[0, 0] / 3 }
    expected = assert_stencil_like_ruby(&edges).to_a.flatten
    assert_sinks_give(expected) { ParaRuby.array(PIXELS, dtype: :uint8).stencil(&edges).flatten }
  end

  def test_a_sum_in_a_stencil_may_leave_64_bits_on_its_way_but_not_at_its_end
    ones = ParaRuby.ones(300, dtype: :uint8)
    sum = ->(weights) { ones.stencil { |g| (0..3).sum { |d| weights[d] * g[d] } }.to_a }
    assert_equal [5] * 300, sum.call([2**62, 2**62, -(2**62), 5 - 2**62])
    assert_error(RangeError, /index 0/) { sum.call([2**62, 2**62, 0, 0]) }
  end

  def test_a_stencil_of_bytes_branches_and_raises_at_the_lowest_index
    rule = lambda do |g|
      around = g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1]
      around < 300 || (around.odd? && g[0, 0] > 9) ? around % 7 : g[0, 0]
    end
    assert_includes assert_stencil_like_ruby(dtype: :uint8, &rule).explain(ir: true), "lanes of 16 bits"

    line = ParaRuby.tabulate(500, dtype: :uint8) { |i| (i - 480).abs == 10 ? 200 : 100 }.compute
    assert_error(RangeError, /index 469/) { line.stencil(dtype: :uint8) { |g| g[0] + g[1] }.to_a }
  end

  def test_an_arm_that_no_byte_takes_reads_and_divides_nothing
    far, zero = 2**29, 0
    bytes = ParaRuby.ones(500, dtype: :uint8).compute
    assert_equal [1] * 500, bytes.stencil(dtype: :uint8) { |g| g[0] > far ? g[far >> 1] : g[0] }.to_a
    assert_equal [1] * 500, bytes.stencil(dtype: :uint8) { |g| g[0] > 200 ? g[1] + far / zero % 2 : g[0] }.to_a
  end

  def test_a_stencil_keeps_a_loop_that_is_long_or_depends_on_data
    radius = 2
    assert_stencil_like_ruby do |g|
      total = (-radius..radius).sum { |d| g[0, d] }
      (0..2).each { |d| g[d, 0] > 200 ? break : total += d }
      1000.times { total ^= _1 }
      total
    end
  end

  def test_float32_in_a_loop_feeds_every_sink
    halves = Array.new(301) { _1 * 0.5 }
    halvings = lambda do |x|
      turns = 0
      x, turns = x * 0.5, turns + 1 while turns < 20 && x > 0.1
      turns
    end
    floats = ParaRuby.array(halves, dtype: :float32)
    assert_includes floats.map(&halvings).explain(ir: true), "lanes of 32 bits"
    assert_sinks_give(halves.map(&halvings)) { floats.map(&halvings) }
  end

  def test_float64_totals_of_float32_keep_the_narrow_lanes
    weights = ParaRuby.array([2.0**24, *[1.0] * 9], dtype: :float32)
    limit = (2.0**24) + 4.5
    totals = ParaRuby.array(Array.new(301) { _1 % 11 }, dtype: :float32).map do |x|
      total = 0.0
      10.times do |k|
        break if x < k + 0.5 || total > limit

        total += weights[k] * (x / x)
      end
      total > 0 ? total - (2.0**24) : total
    end
    assert_includes totals.explain(ir: true), "lanes of 32 bits"
    assert_equal Array.new(301) { (_1 % 11 - 1).clamp(0, 5) }, totals.to_a
  end

  def test_math_on_float32_is_the_float64_result_rounded
    rule = ->(x) { x > 1 ? Math.hypot(Math.log(x), 0.75) : 0.25 }
    floats = ParaRuby.array(Array.new(70) { _1 * 0.37 - 3 }, dtype: :float32)
    logarithms = floats.map(dtype: :float32) { |x| x > 1 ? Math.log(x.to_f) : -1.0 }.compute
    expected = logarithms.map(dtype: :float32) { |y| y < 0 ? 0.25 : Math.hypot(y.to_f, 0.75) }
    assert_includes floats.map(&rule).explain(ir: true), "lanes of 32 bits"
    assert_equal expected.to_a, floats.map(&rule).to_a
  end

  def test_elements_of_an_uneven_loop_feed_every_sink
    least_factor = lambda do |n|
      divisor = 2
      divisor += 1 until n % divisor == 0
      divisor
    end
    assert_sinks_give((2..3000).map(&least_factor)) { ParaRuby.range(2..3000).map(&least_factor) }
  end

  def test_the_turns_of_an_unrolled_loop_each_read_their_own_entries
    table, turns = Array.new(200) { _1 * 10 }, 4
    numbers = Array.new(64) { _1.even? ? -5 : (1 << 62) + _1 }
    by_turn = proc { |x| turns.times.sum { |k| 2.times.sum { |j| (k ^ 1) == j ? table[x + (k ^ 1) * 2] : 0 } } }
    by_sign = proc { |x| turns.times.sum { 2.times.sum { |j| x >= -10 * j ? table[(x >> 62) & 15] : 0 } } }

    assert_equal (0...64).map(&by_turn), ParaRuby.range(64).map(&by_turn).to_a
    assert_equal numbers.map(&by_sign), ParaRuby.array(numbers).map(&by_sign).to_a
  end

  def test_a_range_that_wraps_its_step_still_gives_negative_numbers
    numbers = ((2**63) - 1).step(-(2**63), -(2**63) - 5)
    assert_equal numbers.to_a, ParaRuby.range(numbers).map { _1 }.to_a
  end

  def test_elements_fill_local_bins_from_runs_of_their_own
    keys = Array.new(900) { |i| i * i % 7 }
    weights = Array.new(900) { |i| i % 13 }
    block = proc do |run|
      bins = Array.new(7, 0)
      ((run * 9)...(run * 9 + run % 10)).each { |i| bins[keys[i]] += weights[i] }
      bins
    end
    assert_equal (0...99).map(&block), ParaRuby.range(99).map(&block).to_a

    keys[41 * 9] = keys[77 * 9] = 7
    assert_error(IndexError, "index 41") { ParaRuby.range(99).map(&block).to_a }
  end

  private

  def assert_stencil_like_ruby(dtype: nil, &block)
    image = ParaRuby.array(PIXELS, dtype: :uint8)
    expected = Array.new(5) do |y|
      Array.new(203) { |x| block.call(->(dy, dx) { PIXELS[(y + dy).clamp(0, 4)][(x + dx).clamp(0, 202)] }) }
    end
    assert_equal expected, image.stencil(dtype:, &block).to_a
    image.stencil(dtype:, &block)
  end

  # The block makes a pending array anew, so that it fuses into each sink.
  def assert_sinks_give(expected)
    total = 0
    tally = expected.tally
    assert_equal expected, yield.to_a
    assert_equal expected.sum, yield.sum
    assert_equal expected.map { total += _1 }, yield.cumsum.to_a
    assert_equal expected.select(&:odd?), yield.select(&:odd?).to_a
    assert_equal (0...9999).map { tally.fetch(_1, 0) }, yield.bincount(9999).to_a
  end
end
