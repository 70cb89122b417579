# frozen_string_literal: true

require "helper"
require "timeout"
require "tmpdir"

# The base of the launchers' tests. Each has a PARARUBY_KEY of its own, which tells its workers from all others.
class LaunchTest < ParaRubyTest
  SQUARES = (0...100_000).sum { _1 * _1 }

  def setup
    @folder = Dir.mktmpdir("pararuby launch")
    @outer_key = ENV.fetch("PARARUBY_KEY", nil)
    ENV["PARARUBY_KEY"] = File.join(@folder, "cluster.pem")
  end

  def teardown
    ParaRuby.disconnect
    ENV["PARARUBY_KEY"] = @outer_key
    FileUtils.remove_entry(@folder)
  end

  def squares = ParaRuby.range(100_000).map { _1 * _1 }.sum

  # The ids of the live processes that have the first text in their command line and the second in their environment.
  def processes(command = "--tethered", environment = @folder)
    Dir["/proc/[0-9]*"].filter_map do |process|
      next unless File.binread("#{process}/cmdline").include?(command)

      process[/\d+/].to_i if File.binread("#{process}/environ").include?(environment)
    rescue SystemCallError
      nil
    end
  end

  # A worker's child has its command line for a moment, before it becomes a compiler.
  def assert_workers(count) = eventually { processes.size == count }

  def eventually(&)
    Timeout.timeout(60) { sleep 0.05 until yield }
    pass
  end

  # Runs a script until it prints a line, and then kills it so that it cannot clean up.
  def kill_once_ready(script)
    IO.popen([RbConfig.ruby, "-I", LIB, "-rpararuby", "-e", "$stdout.sync = true; #{script}; sleep"]) do |output|
      refute_nil output.gets
      yield
    ensure
      Process.kill(:KILL, output.pid)
    end
  end
end
