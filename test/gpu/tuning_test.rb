# frozen_string_literal: true

require_relative "gpu_helper"

class GpuTuningTest < GpuTest
  def test_the_variable_changes_the_kernels_and_no_result
    env = { "PARARUBY_CUDA_TUNING" => "kMostStoreRows=1, kTilesPerWarp=2,kMostReduceRows=2" }

    assert_equal ["kRows = 1", (0...70_001).sum.to_s], lines_on_test_driver(<<~RUBY, env:)
      puts on_gpu { scale(ParaRuby.range(10)).explain }[/kRows = \\d+/], on_gpu { ParaRuby.range(70_001).compute.sum }
    RUBY
  end

  def test_a_short_loop_is_unrolled_unless_the_variable_forbids_it_and_is_then_versioned
    script = <<~RUBY
      weights = [0.5, 0.25, 4.0]
      sums = ParaRuby.range(3).map { |n| 3.times.inject(0.0) { |sum, k| sum + weights[k] * n } }
      puts on_gpu { sums.explain(ir: true) }.scan(/^element after (unrolling|loop_versioning)/).join(" ")
      p on_gpu { sums.to_a }
    RUBY

    assert_equal ["unrolling", "[0.0, 4.75, 9.5]"], lines_on_test_driver(script)
    assert_equal ["loop_versioning", "[0.0, 4.75, 9.5]"],
                 lines_on_test_driver(script, env: { "PARARUBY_CUDA_TUNING" => "kMostUnrolledInstructions=1" })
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
