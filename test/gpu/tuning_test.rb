# frozen_string_literal: true

require_relative "gpu_helper"

class GpuTuningTest < GpuTest
  def test_the_variable_changes_the_kernels_and_no_result
    env = { "PARARUBY_CUDA_TUNING" => "kMostStoreRows=1, kTilesPerWarp=2,kMostReduceRows=2" }

    assert_equal ["kRows = 1", (0...70_001).sum.to_s], lines_on_test_driver(<<~RUBY, env:)
      puts on_gpu { scale(ParaRuby.range(10)).explain }[/kRows = \\d+/], on_gpu { ParaRuby.range(70_001).compute.sum }
    RUBY
  end

  def test_a_mistake_in_it_is_named
    { "kRows=2" => /kRows=2, but .*no such name/, "kTilesPerWarp=3" => /power of two/,
      "kTilesPerWarp=1;x" => /NAME=NUMBER/, "kTilesPerWarp" => /NAME=NUMBER/ }.each do |tuning, message|
      lines = lines_on_test_driver(<<~RUBY, env: { "PARARUBY_CUDA_TUNING" => tuning })
        on_gpu { ParaRuby.range(10).sum } rescue puts $!.message
      RUBY

      assert_match message, lines.first
    end
  end
end
