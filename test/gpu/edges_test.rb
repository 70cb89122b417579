# frozen_string_literal: true

require_relative "gpu_helper"

# Sizes on both sides of every warp, tile, thread block, merge and batch.
class EdgesTest < GpuTest
  SIZES = [1, 2, 3, 5, *(5..14).flat_map { |level| [-1, 0, 1].map { (2**level) + _1 } }, 35_001].freeze

  MATRIX_PRODUCT = proc do |(a, b, c, d), (e, f, g, h)|
    [(a * e + b * g) % PRIME, (a * f + b * h) % PRIME, (c * e + d * g) % PRIME, (c * f + d * h) % PRIME]
  end

  # The sum, the best prefix, the best suffix and the best segment.
  SEGMENTS = proc do |(sum, prefix, suffix, best), (next_sum, next_prefix, next_suffix, next_best)|
    [sum + next_sum, [prefix, sum + next_prefix].max, [next_suffix, suffix + next_sum].max,
     [best, next_best, suffix + next_prefix].max]
  end

  # The same hash as CONCATENATE gives, with a loop in it.
  CONCATENATE_IN_A_LOOP = proc do |(left, left_power), (right, right_power)|
    total = left * right_power + right
    total %= PRIME while total >= PRIME
    [total, left_power * right_power % PRIME]
  end

  def test_matrix_products
    matrices = numbers(8200).map { |x| [x + 501, 1, 1, 0] }
    assert_prefixes_reduce(matrices, ParaRuby.array(matrices, dtype: %i[int64] * 4), &MATRIX_PRODUCT)
  end

  def test_maximum_segment_sums_of_bytes
    values = numbers(SIZES.max + 1).map { |x| x / 4 }
    leaves = ParaRuby.array(values, dtype: :int8).map { |x| [x, x, x, x] }
    assert_prefixes_reduce(values.map { [_1] * 4 }, leaves, &SEGMENTS)
  end

  def test_hashes_from_every_offset_within_a_load
    values = numbers(20_010)
    array = ParaRuby.array(values, dtype: :int32)
    5.times do |offset|
      assert_equal(hash_in_ruby(values[offset, 20_000]), on_gpu { hash_of(array[offset...(offset + 20_000)]) })
    end
  end

  def test_tasks_that_begin_and_end_anywhere
    [33, 1000, 20_000].each do |size|
      values = numbers(size)
      array = ParaRuby.array(values, dtype: :int32)

      assert_equal(hash_in_ruby(values), on_gpu { in_pieces(5) { hash_of(array) } })
    end
  end

  def test_more_blocks_than_one_merge_takes
    values = numbers((2**18) + 257)
    leaves = ParaRuby.array(values).map { |x| [x % PRIME, 31] }

    assert_equal(hash_in_ruby(values), on_gpu { leaves.reduce(check: false, &CONCATENATE_IN_A_LOOP).first })
  end

  # Rounding shows the grouping, which an exactly associative block cannot.
  def test_float_sums_have_the_bits_of_the_cpu
    floats = on_cpu { ParaRuby.random((2**20) + 12_345, seed: 1) }
    [*SIZES, floats.size].each do |size|
      assert_identical on_cpu { floats[0...size].sum }, on_gpu { floats[0...size].sum }, "for #{size}"
    end
    assert_identical(on_cpu { floats[0...70_001].sum }, on_gpu { in_pieces(5) { floats[0...70_001].sum } })
  end

  def test_sums_in_any_order
    values = numbers(SIZES.max + 1)
    array = ParaRuby.array(values)

    SIZES.each { |size| assert_equal(values.take(size).sum, on_gpu { array[0...size].sum }) }
  end

  def test_stores_of_narrow_and_wide_columns
    values = numbers(9003)
    array = ParaRuby.array(values, dtype: :int16)
    SIZES.grep(..9000).product([0, 1]) do |size, offset|
      assert_identical(values[offset, size].map { |x| [x * 0.5, x.odd?] },
                       on_gpu { array[offset...(offset + size)].map { |x| [x * 0.5, x.odd?] }.to_a })
    end
  end

  def test_a_store_that_streams_through_every_staging_buffer
    array = on_cpu { ParaRuby.range((2**21) + 777) }
    expected = on_cpu { scale(array).to_binary }

    assert expected == on_gpu { scale(array).to_binary }, "fetched while it is computed"
    assert expected == on_gpu { scale(array) }.to_binary, "fetched afterwards"
  end

  def test_indices_beyond_32_bits
    start = (2**62) - 3000

    assert_equal((start...(start + 5000)).to_a, on_gpu { ParaRuby.range(start + 5000)[start..].to_a })
  end

  private

  def assert_prefixes_reduce(values, array, &block)
    total = nil
    totals = values.map { |value| total = total ? block.call(total, value) : value }
    SIZES.grep(...values.size).each do |size|
      assert_equal totals[size - 1], on_gpu { array[0...size].reduce(check: false, &block) }, "for #{size}"
    end
  end
end
