# frozen_string_literal: true

require "helper"
require "support/daemon"
require "tmpdir"

# A trap handler may neither take a lock nor require a file. Each script is a new process, with little loaded.
class TrapTest < ParaRubyTest
  def in_trap(code, before: "", env: {})
    run_ruby(<<~RUBY, env:).lines(chomp: true)
      #{before}
      done = false
      trap(:USR1) { #{code}; done = true }
      Process.kill(:USR1, Process.pid)
      sleep 0.01 until done
    RUBY
  end

  def test_the_first_use
    Dir.mktmpdir do |folder|
      assert_equal ["18", "[1, 2, 3]", "[1, 3]", "3", "ZeroDivisionError"], in_trap(<<~RUBY)
        p ParaRuby.range(4).map(&->(x) { x * 3 }).sum
        p Marshal.load(Marshal.dump(ParaRuby.array([3, 1, 2]).sort)).to_a
        p ParaRuby.range(4).select(&:odd?).to_a
        p ParaRuby::DifferenceArray.new([1, 2]).max
        ParaRuby.profile { ParaRuby.range(2).sum }.save(#{"#{folder}/trace.json".dump})
        p((ParaRuby.range(2).sum { 1 / _1 } rescue $!.class))
      RUBY
    end
  end

  def test_inspect_of_an_array_that_was_only_unmarshalled
    before = <<~RUBY
      array = Marshal.load(#{Marshal.dump(ParaRuby.array([1, 1, 2])).dump}.b)
      ParaRuby.const_get(:Inspection).then { _1.send(:remove_const, :PATIENCE) && _1.const_set(:PATIENCE, 60.0) }
    RUBY

    assert_equal ["#<ParaRuby::NDArray shape=[3] dtype=:int64 [1, 1, 2]>",
                  "#<ParaRuby::NDArray shape=[2] dtype=:int64 [1, 2]>"], in_trap("p array, array.uniq", before:)
  end

  def test_the_first_connection_and_the_first_launch
    Daemon.run do |daemon|
      code = "p ParaRuby.range(4).sum, ParaRuby::Cluster.local(1) { ParaRuby.range(5).sum }"

      assert_equal %w[6 10], in_trap(code, env: daemon.env)
    end
  end

  def test_waiting_for_a_thread_while_more_signals_arrive
    before = <<~RUBY
      trap(:USR2) {}
      parent = Process.pid
      sender = fork { loop { Process.kill(:USR2, parent) && sleep(0.001) } }
      at_exit { Process.kill(:KILL, sender) && Process.wait(sender) }
    RUBY
    code = "p 3000.times.sum { ParaRuby.const_get(:Aside).call { sleep(0.0002) && 1 } }"

    assert_equal ["3000"], in_trap(code, before:)
  end

  def test_threads_may_race_to_the_first_use
    assert_equal "[6]\n", run_ruby(<<~RUBY)
      uses = [-> { ParaRuby.range(4).sum }, -> { ParaRuby::DifferenceArray.new([6]).max }]
      p (uses * 4).map { Thread.new(&_1) }.map(&:value).uniq
    RUBY
  end
end
