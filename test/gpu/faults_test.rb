# frozen_string_literal: true

require "timeout"
require_relative "gpu_helper"

# Elements that fail, and work that is stopped.
class FaultsTest < GpuTest
  LARGEST = (2**63) - 1

  def test_the_lowest_fault_wins_with_its_site_and_detail
    table = ParaRuby.array([1, 2, 3])
    [[0, 1], [31, 32], [4000, 700], [8999, 8998]].each do |divides, indexes|
      places = ParaRuby.array(Array.new(9000) { |i| { divides => 0, indexes => -(2**40) - i }.fetch(i, 1) })
      assert_same_error { places.map { |place| table[place] / place }.to_a }
      assert_same_error { places.map { |place| table[place] / place }.sum }
    end
  end

  def test_a_fault_in_combine_at_every_level
    [0, 1, 4, 5, 8, 9, 13, 14].each do |level|
      values = Array.new(40_000, 0)
      values[0] = values[2**level] = values[39_998] = values[39_999] = LARGEST
      array = ParaRuby.array(values)
      assert_same_error { add_up(array) }
      assert_same_error { in_pieces(3) { add_up(array) } }
    end
  end

  def test_faults_that_are_deferred
    results = %i[cpu gpu].map do |device|
      ParaRuby.with(device:) do
        sparse = hazards(3000, faults: [5, 2900])
        read = ->(*indices) { ParaRuby.array(indices).map { |i| sparse[i] }.to_a }
        [read.call(4, 6, 2999), assert_raises(KeyError) { read.call(0, 2900) }.message]
      end
    end

    assert_equal [4, 6, 2999], results.last.first
    assert_equal(*results)
  end

  def test_a_slow_fault_stops_endless_elements_above_it
    [3, 300].each do |index|
      array = hazards(50_000, faults: [index, -1], endless_from: index + 1, slow: index + 1)

      assert_error(KeyError, "index #{index})") { on_gpu { array.compute } }
      assert_error(KeyError, "index #{index})") { on_gpu { array.sum } }
    end
  end

  def test_an_interrupt_stops_endless_elements
    on_gpu do
      %i[sum to_a].each do |read|
        hazards(1).public_send(read)
        assert_raises(Timeout::Error) { Timeout.timeout(0.05) { hazards(1000, endless_from: 900).public_send(read) } }
      end

      assert_equal 45, hazards(10).sum
    end
  end

  def test_an_interrupt_stops_a_long_range_without_loops
    on_gpu do
      assert_equal 45, ParaRuby.range(2**40)[0...10].sum
      assert_raises(Timeout::Error) { Timeout.timeout(0.2) { ParaRuby.range(10**17).sum } }
    end
  end

  def test_a_short_loop_never_polls_but_a_costly_element_does_before_it_begins
    cheap = ParaRuby.range(9).map { |i| 10.times.reduce(i * 1.0) { |x, _| Math.sqrt(x + 1.0) } }
    costly = ParaRuby.range(9).map { |i| 1000.times.reduce(i * 1.0) { |x, _| Math.sqrt(x + 1.0) } }
    sources = on_gpu { [cheap.explain, costly.explain] }

    assert_equal(%w[false true], sources.map { _1[/kPolls = (\w+)/, 1] })
    refute_match(/stops_after/, sources.join)
  end

  def test_local_arrays_that_a_thread_cannot_hold
    array = ParaRuby.array([1, 2])
    large = lambda do
      array.map do |x|
        entries = Array.new(5000, 0)
        entries[x] = x
        entries[1] + entries[2]
      end
    end

    assert_error(ParaRuby::DeviceError, "5000 entries", "device: :cpu") { on_gpu { large.call } }
    on_gpu { array.sum }

    assert_equal [1, 2], large.call.to_a, "with :auto, the CPU takes it"
  end

  private

  def add_up(array) = array.reduce(check: false) { |a, b| a + b }

  def assert_same_error(&)
    on_cpu, on_gpu = %i[cpu gpu].map do |device|
      assert_raises(IndexError, RangeError, ZeroDivisionError) { ParaRuby.with(device:, &) }
    end

    assert_equal [on_cpu.class, on_cpu.message], [on_gpu.class, on_gpu.message]
  end
end
