# frozen_string_literal: true

require_relative "gpu_helper"

class GpuSortFailuresTest < GpuTest
  def test_a_failed_sort_leaves_the_gpu_usable
    lines = lines_on_test_driver(<<~RUBY)
      values = ParaRuby.array([3, 1, 2])
      %i[sort_workspace sort].each { |call| CudaDriver.failing(:error, call:) { attempt { on_gpu { values.sort.to_a } } } }
      attempt { on_gpu { values.sort.to_a } }
    RUBY

    assert_equal 3, lines.size
    lines.first(2).each { assert_match(/DeviceError: .*could not sort|injected error in sort/, _1) }
    assert_equal "[1, 2, 3]", lines.last
  end

  def test_a_build_without_nvcc_sorts_on_the_host
    assert_equal ["[true, true]"] * 4, lines_on_test_driver(<<~RUBY, env: { "TEST_CUDA_SORT" => "none" })
      values = Array.new(5000) { |i| i * 7919 % 1009 }
      order = values.each_index.sort_by { [values[_1], _1] }
      [{ device: :gpu }, { split: 1 }, { split: 0.4 }, {}].each do |settings|
        array = ParaRuby.array(values)
        p ParaRuby.with(**settings) { [scale(array.sort.compute, 1).to_a == values.sort, array.argsort.to_a == order] }
      end
    RUBY
  end

  def test_more_than_the_card_holds_is_merged_on_the_host
    assert_equal ["true"], lines_on_test_driver(<<~RUBY, memory: 2**21)
      values = ParaRuby.tabulate(300_007) { |i| i * 7919 % 300_007 }
      p on_gpu { values.sort } == ParaRuby.range(300_007)
    RUBY
  end
end
