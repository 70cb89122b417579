# frozen_string_literal: true

require "helper"

# Work that waits does so in the thread's Fiber scheduler. If it did not, these scripts would never end.
class FiberSchedulerTest < ParaRubyTest
  def lines_of(script)
    run_ruby(<<~RUBY).lines(chomp: true)
      Warning[:experimental] = false
      require "timeout"
      #{%w[spin fiber_scheduler].map { "require #{File.expand_path("../support/#{_1}", __dir__).dump}" }.join("\n")}
      include Spin
      spin(1).sum
      Fiber.set_scheduler(FiberScheduler.new)
      #{script}
    RUBY
  end

  def test_timeout_stops_an_endless_block
    assert_equal %w[Timeout::Error 7], lines_of(<<~RUBY)
      Fiber.schedule do
        Timeout.timeout(0.05) { spin(-1).sum }
      rescue Timeout::Error => e
        p e.class, spin(1).sum
      end
    RUBY
  end

  def test_other_fibers_run_and_compute_meanwhile
    assert_equal [(1023 * 512 * 1024).to_s, "KeyError"], lines_of(<<~RUBY)
      endless = Fiber.schedule do
        spin(-1, 1).sum
      rescue KeyError => e
        p e.class
      end
      Fiber.schedule do
        sleep 0.01
        p spin(1, 1 << 20).sum
        Fiber.scheduler.fiber_interrupt(endless, KeyError)
      end
    RUBY
  end

  def test_the_stack_of_an_abandoned_fiber_outlives_its_work
    assert_equal %w[1], lines_of(<<~RUBY)
      Fiber.schedule { spin(-1, 1).sum }
      Fiber.scheduler.abandon
      GC.start
      p ObjectSpace.each_object(Fiber).count { !_1.blocking? }
    RUBY
  end
end
