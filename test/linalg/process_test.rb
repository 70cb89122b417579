# frozen_string_literal: true

require "etc"
require_relative "../helper"
require_relative "../support/daemon"

# OpenBLAS beside signals, forks and threads, each in a process of its own.
class LinalgProcessTest < ParaRubyTest
  PRELUDE = <<~RUBY
    require "timeout"
    $stdout.sync = true
    ParaRuby.configure(device: :cpu)
    def square(n, dtype = :float32) = ParaRuby.random(n, n, seed: 1, dtype:).compute
    def right? = ParaRuby.ones(300, 300).then { _1.matmul(_1).sum == 300**3 }
  RUBY

  def lines_of(script, **options) = run_ruby(PRELUDE + script, **options).lines(chomp: true)

  def ticks_of(pid) = File.read("/proc/#{pid}/stat").rpartition(")").last.split.values_at(11, 12).sum(&:to_i)

  # One thread cannot have more processor time than has passed, however busy the machine is.
  def assert_one_core(pid)
    ticks, started = ticks_of(pid), Time.now
    yield

    assert_operator (ticks_of(pid) - ticks).fdiv(Etc.sysconf(Etc::SC_CLK_TCK)), :<, 1.2 * (Time.now - started) + 0.05
  end

  # The whole job is 64 times a small one, so the measure is work, and holds on any machine.
  def test_interrupts_stop_a_product_and_a_solve_early
    assert_equal %w[true] * 3, lines_of(<<~RUBY)
      def used = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
      def cost = used.then { |before| yield.then { used - before } }

      # The block interrupts the large job, once that has used as much processor time as the small one.
      def stops_early?(dtype, job)
        small, large = square(1536, dtype), square(6144, dtype)
        job.call(square(64, dtype))
        unit = cost { job.call(small) }
        start = used
        Thread.new do
          sleep 0.001 until used > start + unit
          yield
        end
        job.call(large)
        abort "it finished"
      rescue Interrupt, Timeout::Error
        used - start < 64 * unit / 3
      end
      ParaRuby.configure(threads: 1)
      trap(:INT, "DEFAULT")
      right?
      p stops_early?(:float32, ->(a) { a.matmul(a).compute }) { Process.kill(:INT, Process.pid) }
      solve = ->(a) { ParaRuby.solve(a, a[0].compute, precision: :double).compute }
      p stops_early?(:float64, solve) { Thread.main.raise(Timeout::Error) }
      p right?
    RUBY
  end

  # The first fork comes while the other thread is loading the library.
  def test_fork_and_system_while_another_thread_multiplies
    assert_equal %w[true] * 9, lines_of(<<~RUBY)
      a = square(700)
      ParaRuby.ones(300, 300).compute.sum
      Thread.new { loop { a.matmul(a).compute } }.abort_on_exception = true
      4.times do
        Thread.pass
        Process.wait(fork { p right? })
        p system("true")
      end
      p right?
    RUBY
  end

  def test_many_threads_multiply_at_once
    results = Array.new(8) { |k| Thread.new { ParaRuby.full(150, 150, value: k * 1.0).then { _1.matmul(_1).to_a } } }

    assert_equal(Array.new(8) { [150.0 * _1**2] }, results.map { _1.value.flatten.uniq })
  end

  def test_one_thread_works_if_the_settings_or_the_daemon_say_so
    a = ParaRuby.random(2000, 2000, seed: 1).compute
    multiply = ->(rows, **settings) { ParaRuby.with(device: :cpu, **settings) { a[0...rows].matmul(a) }.free }
    multiply.call(2)

    assert_one_core(Process.pid) { multiply.call(2000, threads: 1) }
    Daemon.run("--threads", "1") do |daemon|
      daemon.connect do
        multiply.call(2)

        assert_one_core(daemon.pid) { multiply.call(2000) }
      end
    end
  end
end
