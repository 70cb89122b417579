# frozen_string_literal: true

require "helper"
require "support/daemon"

# Signals, forks, exits and memory, each in a process of its own.
class ProcessTest < ParaRubyTest
  PRELUDE = <<~RUBY.freeze
    $stdout.sync = true
    require #{File.expand_path("../support/spin", __dir__).dump}
    include Spin
    def big = spin(1, 1 << 20).sum
    def soon(signal) = spawn("sleep 0.1; kill -\#{signal} \#{Process.pid}")
    big
  RUBY
  BIG = 1023 * 512 * 1024

  def lines_of(script) = run_ruby(PRELUDE + script).lines(chomp: true)

  def test_require_loads_no_native_code
    script = "puts $LOADED_FEATURES.grep(/pararuby/).map { File.basename(_1) }.sort"

    assert_equal %w[aside.rb errors.rb pararuby.rb strict.rb user_backtrace.rb version.rb], run_ruby(script).split
  end

  def test_only_the_documented_constants_are_public
    ParaRuby.range(3).map { |x| x }.inspect
    errors = %i[Error CompileError ShapeError FormatError SingularMatrix DeviceError OutOfMemory
                ConnectionError AuthenticationError DataLost]
    others = %i[Cluster CudaKernel DifferenceArray NDArray RNG VERSION]

    assert_equal (errors + others).sort, ParaRuby.constants.sort
    assert_empty ParaRuby::NDArray.constants + ParaRuby::RNG.constants
  end

  def test_ctrl_c_stops_an_endless_block
    assert_equal ["interrupted", BIG.to_s], lines_of(<<~RUBY)
      trap(:INT, "DEFAULT")
      begin
        soon(:INT)
        spin(-1).sum
      rescue Interrupt
        puts "interrupted", big
      end
    RUBY
  end

  # Were the work started again after each signal, it would never end.
  def test_a_trap_handler_runs_and_the_work_goes_on
    assert_equal %w[1], lines_of(<<~RUBY)
      handled = 0
      trap(:USR1) { handled += spin(1, 1).sum }
      Thread.new { loop { sleep 0.005; Process.kill(:USR1, Process.pid) } }
      total = spin(1024 * 50_000).sum
      total = spin(1024 * 50_000).sum until handled > 0
      p total
    RUBY
  end

  def test_both_sides_of_a_fork_compute
    assert_equal [BIG.to_s] * 6, lines_of(<<~RUBY)
      held = spin(1, 1 << 20).compute
      system("true")
      3.times do
        Process.wait(fork { p [big, held.sum].uniq.first })
        p big if $?.success?
      end
    RUBY
  end

  def test_fork_while_another_thread_is_in_a_kernel
    assert_equal [BIG.to_s] * 2, lines_of(<<~RUBY)
      busy = Thread.new { spin(-1, 1 << 20).sum }
      sleep 0.05
      Process.wait(fork { p big })
      busy.kill.join
      p big
    RUBY
  end

  def test_a_trap_handler_may_fork_during_a_kernel
    assert_equal %w[1 1], lines_of(<<~RUBY)
      child = false
      trap(:USR1) { child = fork }
      Thread.new { sleep 0.01; Process.kill(:USR1, Process.pid) }
      total = spin(1024 * 50_000).sum
      total = spin(1024 * 50_000).sum while child == false
      p total
      Process.wait(child) if child
    RUBY
  end

  def test_a_daemon_computes
    assert_equal [BIG.to_s], lines_of("Process.daemon(true, true); p big")
  end

  def test_exit_with_work_in_flight
    assert_equal ["bye"], lines_of(<<~RUBY)
      3.times { Thread.new { spin(-1, 1 << 20).sum } }
      sleep 0.05
      puts "bye"
    RUBY
  end

  # The results are too small for Ruby to collect them before the worker is full.
  def test_a_full_worker_makes_ruby_collect_garbage
    Daemon.run("--memory", "8M") do |daemon|
      assert_equal "done\n", run_ruby('40.times { ParaRuby.range(1 << 17).compute }; puts "done"', env: daemon.env)
    end
  end

  def test_discarded_results_are_collected
    peak = Integer(run_ruby(<<~RUBY))
      40.times { ParaRuby.range(8 << 20).compute }
      puts File.read("/proc/self/status")[/VmHWM:\\s*(\\d+)/, 1]
    RUBY

    assert_operator peak, :<, 10 * 64 * 1024, "kB at the peak, after 40 results of 64 MiB"
  end
end
