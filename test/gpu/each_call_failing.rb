# frozen_string_literal: true

require_relative "gpu_helper"

# A failure at each call of the driver in turn. It takes hundreds of processes, so only `rake test:gpu` runs it.
class EachCallFailingTest < GpuTest
  # Uploads, stores, reduces in several tasks and downloads.
  WORK = <<~RUBY
    def work
      result = scale(ParaRuby.array((1..3000).to_a)).compute
      [ParaRuby.const_get(:Settings).with({ pieces: 2 }) { result[0...2].sum }, result.to_a.last]
    end
  RUBY

  # Each call fails in a fresh child, so that those of the start-up get their turn too.
  def outcomes_of_each_call_failing(kind)
    lines = lines_on_test_driver(<<~RUBY)
      #{WORK}
      work
      (1..).each do |at|
        Process.wait(fork do
          met = CudaDriver.failing(#{kind.inspect}, at:) { attempt { on_gpu { work } } }
          attempt { on_gpu { work } }
          exit!(met ? 0 : 7)
        end)
        break if $?.exitstatus == 7

        abort "call \#{at}: \#{$?}" unless $?.success?
      end
    RUBY
    assert_operator lines.size, :>, 100
    lines.map { _1[/\AParaRuby::(\w+)/, 1] || _1 }.each_slice(2).to_a[...-1].uniq.sort
  end

  def test_an_error_at_each_call_in_turn_costs_only_that_task
    assert_equal [["DeviceError", "[9, 9000]"]], outcomes_of_each_call_failing(:error)
  end

  def test_running_out_of_memory_at_each_call_in_turn_is_retried
    assert_equal [["[9, 9000]"] * 2], outcomes_of_each_call_failing(:out_of_memory)
  end

  def test_a_sticky_error_at_each_call_in_turn_retires_the_gpus
    assert_equal [%w[DataLost DeviceError], %w[DeviceError DeviceError]], outcomes_of_each_call_failing(:sticky)
  end
end
