# frozen_string_literal: true

require_relative "../helper"

# Scans that are long enough for several devices to share, in each way of splitting.
class SharedScanTest < ParaRubyTest
  SIZE = 300_007

  def self.worker = @worker ||= internal(:Native)::Worker.with_cpu_devices([1, 1, 1])

  # Speeds are remembered for each limit on threads, so with a new one an estimator starts afresh.
  def self.new_thread_limit = @threads = (@threads || 100) + 1

  def each_split
    [0.2, 0.6, :sampled, :adaptive].each do |split|
      internal(:Settings).with({ worker: self.class.worker, split:, threads: self.class.new_thread_limit }) do
        yield split
        nil
      end
    end
  end

  # Ones, but for two large elements and one that raises.
  def totals(large: [-1, -1], raises_at: -1)
    first, second = large
    ones = ParaRuby.tabulate(SIZE) do |i|
      raise KeyError, "hazard" if i == raises_at

      i == first || i == second ? 2**62 : 1
    end
    ones.scan(check: false) { |a, b| a + b }
  end

  def test_each_device_makes_some_of_the_results
    each_split do |split|
      result = totals
      elements = ParaRuby.profile { result.compute }.devices.map(&:elements)

      assert_equal 3, elements.count(&:positive?), split if split.is_a?(Numeric) # an estimator goes by speeds
      assert_equal SIZE, elements.sum, split
      assert_equal [*1..SIZE].pack("q*"), result.to_binary, split
    end
  end

  def test_a_prefix_that_overflows_beats_a_later_element_that_raises
    each_split do
      [5000, 140_001, 200_000, 290_000].each do |index|
        assert_error(RangeError, "index #{index})") { totals(large: [7, index], raises_at: index + 9).compute }
        assert_error(KeyError, "index #{index})") { totals(large: [7, index + 9], raises_at: index).compute }
      end
    end
  end

  def test_the_same_holds_where_only_the_last_result_is_wanted
    each_split do
      assert_equal SIZE, totals.last
      assert_error(KeyError, "index 200000)") { totals(raises_at: 200_000).last }
    end
  end
end
