# frozen_string_literal: true

require "helper"
require "support/spin"
require "timeout"

class ThreadsTest < ParaRubyTest
  include Spin

  on_each_backend

  # A new thread starts with the default settings.
  def in_thread(&)
    settings = %i[worker policy device].to_h { |name| [name, internal(:Settings)[name]] }
    Thread.new { internal(:Settings).with(settings, &) }.tap { |thread| thread.report_on_exception = false }
  end

  def setup = spin(1).sum

  def test_timeout_stops_an_endless_block
    assert_raises(Timeout::Error) { Timeout.timeout(0.05) { spin(-1).sum } }
    assert_equal 7, spin(1).sum
  end

  def test_other_threads_run_and_compute_during_a_kernel
    endless = in_thread { spin(-1, 1).sum }
    Thread.pass until endless.status == "sleep"

    assert_equal 7, spin(1).sum
    endless.raise(KeyError)
    assert_raises(KeyError) { endless.join }
  end

  def test_a_killed_thread_ends
    endless = in_thread { spin(-1).sum }
    Thread.pass until endless.status == "sleep"

    assert_nil endless.kill.value
  end

  def test_threads_share_an_array
    shared = ParaRuby.tabulate(50_000) { |i| i * i }
    threads = Array.new(6) { |number| in_thread { Array.new(20) { (shared + number).sum }.uniq } }

    assert_equal(Array.new(6) { |number| [(0...50_000).sum { |i| i * i + number }] }, threads.map(&:value))
  end

  def test_a_fiber_can_hold_and_drop_a_very_deep_graph
    Fiber.new do
      array = 20_000.times.inject(ParaRuby.range(10**15)) { |x, _| x.map(&:succ) }

      assert_error(ParaRuby::OutOfMemory, /pending operations/) { array[0] }
      assert_nil array.free
    end.resume
  end
end
