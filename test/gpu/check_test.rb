# frozen_string_literal: true

require "tmpdir"
require_relative "../helper"
require_relative "../../rakelib/support/gpu_check"

# The steps of `rake gpu:check` that its rehearsal cannot reach.
class CheckTest < ParaRubyTest
  # Answers for every program with made-up figures, changed by what `answers` has for a word of its command.
  class ScriptedShell < GpuCheck::Shell
    FIGURES = { seconds: 1.0, size: 8, dtype: "int32", bytes: 32, summary: [1.0], cpu_summary: [1.0] }.freeze

    def initialize(answers)
      super({}, 0)
      @answers = answers
    end

    def run(*command, **)
      answer = @answers.values_at(*command).compact.first || {}
      raise answer if answer.is_a?(Exception)
      return answer if answer.is_a?(String)

      "a warning\n#{JSON.dump(FIGURES.merge(answer))}\n"
    end
  end

  def test_a_missed_target_is_marked_but_is_no_failure
    text, failures = benchmarks("copy" => { seconds: 0.5 }, "CuPy" => { seconds: 4.0, version: "1.2" })

    assert_empty failures
    assert_match(/ok +sum against device-to-device copy: 0.50 times .* MISSED/, text)
    assert_match(/ok +distance against CuPy: 4.00 times .*version 1.2.* is met/, text)
  end

  def test_a_different_result_fails
    text, failures = benchmarks("bench/gpu/workloads/sum.rb" => { cpu_summary: [1.0.next_float] },
                                "CuPy" => { summary: [1.0.next_float] }, "torch.compile" => { summary: [1.001] })

    assert_equal ["sum", "sum against device-to-device copy", "distance against torch.compile",
                  "black_scholes against torch.compile"], failures
    assert_match(/FAILED +sum: the result differs/, text)
  end

  def test_what_cannot_run_fails
    text, failures = benchmarks("nvcc" => GpuCheck::Setback.new("NOT RUN", "cannot start nvcc"))

    assert_equal 14, failures.size
    assert_match(/NOT RUN +segment_sum against CUB's sum/, text)
  end

  def test_a_reference_that_does_not_build_costs_only_its_own_rows
    _, failures = benchmarks("bench/gpu/references/cublas.cu" => GpuCheck::Setback.new("FAILED", "no cublas_v2.h"))

    assert_equal ["cublas.cu", "gemm against cuBLAS", "gemm_float32 against cuBLAS"], failures
  end

  def test_a_program_has_a_time_limit_of_its_own
    shell = GpuCheck::Shell.new({}, GpuCheck::Shell.now + 600, 0.1)

    assert_error(GpuCheck::Setback, /out of time/) { shell.run("sleep", "600") }
  end

  def test_the_hybrid_product_is_held_against_the_two_rates_added
    text, failures = linear_algebra({ cpu: 1e12, gpu: 9e12, both: 8e12 }, "PASSED\n" * 6)

    assert_empty failures
    assert_match(/n = 16384; CPU 1000, GPU 9000 and both 8000 .* 0.80 of the two added.* MISSED/, text)
  end

  def test_hpl_fails_unless_each_device_passes_in_each_precision
    text, failures = linear_algebra({ cpu: 1.0, gpu: 1.0, both: 2.0 }, "PASSED\n" * 2)

    assert_equal ["HPL's problem"], failures
    assert_match(/is met\n.*2 of the 6 solves passed/, text)
  end

  def test_a_program_that_is_missing_fails_or_outlasts_its_time
    [[60, %w[no-such-program], "NOT RUN", /cannot start/], [60, ["sh", "-c", "echo why; exit 3"], "FAILED", /3\nwhy/],
     [1, %w[sleep 600], "FAILED", /out of time/], [0, %w[true], "NOT RUN", /used up/]]
      .each do |seconds, command, verdict, pattern|
      shell = GpuCheck::Shell.new({}, GpuCheck::Shell.now + seconds)

      assert_equal verdict, assert_error(GpuCheck::Setback, pattern) { shell.run(*command) }.verdict
    end
  end

  private

  def benchmarks(answers) = report_of(answers) { |*arguments| GpuCheck::Benchmarks.new(*arguments) }

  def linear_algebra(rates, hpl)
    report_of("bench/gpu/hybrid.rb" => rates, "examples/hpl.rb" => hpl) do |*arguments, _folder|
      GpuCheck::LinearAlgebra.new(*arguments)
    end
  end

  def report_of(answers)
    Dir.mktmpdir do |folder|
      report = GpuCheck::Report.new("#{folder}/report")
      card = GpuCheck::Card.new("made up", 2**36, false)
      capture_io { yield(ScriptedShell.new(answers), report, card, folder).run }
      [File.read("#{folder}/report"), report.failures]
    end
  end
end
