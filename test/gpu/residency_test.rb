# frozen_string_literal: true

require_relative "gpu_helper"

# Where arrays are, and when they move.
class ResidencyTest < GpuTest
  SIZE = 10_000
  BYTES = 8 * SIZE

  def setup
    @values = numbers(SIZE)
    @array = ParaRuby.array(@values)
  end

  def test_an_input_goes_up_once
    assert_equal(BYTES, bytes_moved { on_gpu { @array.sum } })
    assert_equal(0, bytes_moved { on_gpu { [@array.sum, @array[5..].sum, @array.to_a] } })
  end

  def test_results_stay_on_the_card_until_they_are_read
    result = nil

    assert_equal(BYTES, bytes_moved { result = on_gpu { scale(scale(@array).compute) } })
    assert_equal(8, bytes_moved { assert_equal 9 * @values[7], result[7] })
    assert_equal(BYTES, bytes_moved { assert_equal @values.map { _1 * 9 }, result.to_a })
    assert_equal(0, bytes_moved { [result.to_a, on_gpu { result.sum }] })
  end

  def test_shifted_views_of_an_array_share_one_copy
    differences = @values.each_cons(2).sum { |a, b| b - a }

    assert_equal(BYTES, bytes_moved { assert_equal(differences, on_gpu { (@array[1..] - @array[...-1]).sum }) })
  end

  def test_the_cpu_brings_down_what_it_needs
    result = on_gpu { scale(@array) }

    assert_equal(BYTES, bytes_moved { assert_equal(3 * @values.sum, on_cpu { result.sum }) })
    assert_equal(0, bytes_moved { on_cpu { result.sum } })
  end

  def test_a_table_in_several_chunks_is_joined
    table = on_gpu { in_pieces(3) { scale(@array) } }
    places = ParaRuby.array([0, 5000, -1])

    assert_equal(@values.values_at(0, 5000, -1).map { _1 * 3 }, on_gpu { places.map { |i| table[i] }.to_a })
  end

  def test_auto_follows_the_inputs
    assert_equal([[:cpu, SIZE]], shares { @array.sum })
    result = on_gpu { scale(@array) }

    assert_equal([:gpu], shares { result.sum }.map(&:first).uniq)
    assert_equal([[:cpu, SIZE]], shares { ParaRuby.range(SIZE).sum })
  end

  def test_explain_shows_the_source_for_the_device
    assert_includes on_gpu { scale(@array).explain }, "__global__"
    refute_includes scale(@array).explain, "__global__"
  end

  def test_threads_share_an_array
    threads = Array.new(4) { |factor| Thread.new { on_gpu { Array.new(3) { scale(@array, factor).compute.sum } } } }

    assert_equal(Array.new(4) { [_1 * @values.sum] * 3 }, threads.map(&:value))
  end

  def test_the_budget_holds_and_garbage_makes_room
    lines = lines_on_test_driver(<<~RUBY)
      ParaRuby.configure(device: :gpu, gpu_memory: 500_000)
      array = ParaRuby.array((1..10_000).to_a)
      held = []
      attempt { 6.times { held << scale(array).compute } }
      p held.size
      held.each(&:free)
      p Array.new(40) { scale(array).compute.sum }.uniq
    RUBY

    assert_match(/OutOfMemory: cannot allocate 80128 bytes on the GPU.* 500000\z/, lines.first)
    assert_equal %w[5 [150015000]], lines.drop(1)
  end

  def test_a_card_that_fills_before_the_budget
    lines = lines_on_test_driver(<<~RUBY, memory: 2**20)
      array = ParaRuby.array([1] * 1000)
      on_gpu do
        attempt { CudaDriver.failing(:out_of_memory, call: :allocate, always: true) { scale(array).compute } }
        attempt { ParaRuby.range(2**20).compute }
        attempt { scale(array).compute.sum }
      end
    RUBY

    assert_equal(%w[ParaRuby::OutOfMemory: ParaRuby::OutOfMemory: 3000], lines.map { _1.split.first })
  end
end
