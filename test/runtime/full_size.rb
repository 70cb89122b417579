# frozen_string_literal: true

require "helper"
require "support/daemon"

# `rake test:long` runs these. Smaller versions are in the usual suites.
class FullSizeTest < ParaRubyTest
  PEAK = 'puts File.read("/proc/self/status")[/VmHWM:\s*(\d+)/, 1].to_i / 1024'
  DISCARD = "10_000.times { ParaRuby.range(8 << 20).compute }"

  # In MiB.
  def peak_of(script, env: {}) = Integer(run_ruby("#{script}\n#{PEAK}", env:, timeout: 1800))

  def test_discarded_results_are_collected
    assert_operator peak_of(DISCARD), :<, 10 * 64
  end

  def test_discarded_results_are_collected_on_a_worker
    Daemon.run do |daemon|
      assert_operator peak_of(DISCARD, env: daemon.env), :<, 100
      assert_operator Integer(File.read("/proc/#{daemon.pid}/status")[/VmHWM:\s*(\d+)/, 1]) / 1024, :<, 10 * 64
    end
  end

  # Each step is 8 MiB. Most of the peak is garbage that Ruby has yet to collect.
  def test_a_long_loop_has_flat_memory
    assert_operator peak_of(<<~RUBY), :<, 400
      x = ParaRuby.range(1 << 20)
      10_000.times { x = (x + x).map { |v| v & 0xffff } }
      raise "wrong" unless x.sum.zero?
    RUBY
  end

  def test_reductions_past_32_bits
    size = (2**32) + 5
    array = ParaRuby.range(size)

    assert_equal [(size + 1) / 2, size - 1], [array.count(&:even?), array.max]
    assert_raises(RangeError) { array.sum }
    assert_equal size * 255, ParaRuby.full(size, value: 255, dtype: :uint8).sum
  end

  def test_a_captured_array_past_31_bits
    size = (2**31) + 1
    table = ParaRuby.tabulate(size, dtype: :uint8) { |i| i % 251 }

    assert_equal [(size - 1) % 251, 1], ParaRuby.array([size - 1, 1]).map { |i| table[i] }.to_a
  ensure
    table&.free
  end
end
