# frozen_string_literal: true

require_relative "../helper"
require_relative "../support/daemon"
require "socket"
require "timeout"

# The base of the tests that talk to a daemon. None of them can reach the user's own key or workers.
class RemoteTestCase < ParaRubyTest
  COMMAND = File.expand_path("../../exe/pararuby", __dir__)
  ENDLESS_SUM = "ParaRuby.tabulate(64) { |i| i = (i * 5 + 1) % 1024 while i >= 0; i }.sum"

  attr_reader :folder

  def setup
    @environment = ENV.to_h
    @folder = Dir.mktmpdir("pararuby-test")
    ENV.update("XDG_CONFIG_HOME" => folder, "PARARUBY_KEY" => nil, "PARARUBY_WORKERS" => nil)
  end

  def teardown
    ParaRuby.disconnect
    ENV.replace(@environment)
    FileUtils.remove_entry(folder)
  end

  private

  def daemon = Daemon.shared

  def worker_in_force = ParaRuby.devices.first.worker

  # Gives [standard output, standard error, exit status].
  def pararuby(*arguments, env: {})
    output, errors, status = Open3.capture3(env, RbConfig.ruby, COMMAND, *arguments)
    [output, errors, status.exitstatus]
  end

  def memory_used_on(daemon) = daemon.status.fetch(:memory_used)

  # The limit is less than a lease, which would clean up after a client by itself.
  def eventually(seconds = 50)
    Timeout.timeout(seconds) { sleep 0.02 until yield }
    pass
  end

  # An address that refuses connections, and that nobody else can take meanwhile.
  def with_closed_port
    socket = Socket.new(:INET, :STREAM)
    socket.bind(Addrinfo.tcp("127.0.0.1", 0))
    yield socket.local_address.inspect_sockaddr
  ensure
    socket&.close
  end

  def endless_array(size = 64)
    ParaRuby.tabulate(size) do |i|
      i = ((i * 5) + 1) % 1024 while i >= 0
      i
    end
  end

  # Waits until the daemon is busy with a kernel, or until it is not. Its compiler's time is not its own.
  def wait_for_kernel(daemon, running: true)
    eventually { daemon.status.fetch(:running_tasks).positive? == running }
    return unless running

    before = daemon.cpu_ticks
    eventually { daemon.cpu_ticks > before + 5 }
  end

  # For a script of `run_ruby`: code that starts a thread `busy`, and waits until the daemon runs its endless task.
  def code_to_keep_busy(daemon)
    <<~RUBY
      ParaRuby::NDArray # loads the library, which a private constant must not race to do
      busy = Thread.new { #{ENDLESS_SUM} }
      endpoint = #{[daemon.host, daemon.port, daemon.key, false]}
      sleep 0.02 until ParaRuby.const_get(:Native).inspect_daemon(*endpoint)[:running_tasks] == 1
    RUBY
  end

  # Cuts the block short with a Timeout::Error, as soon as all the daemons are busy with it.
  def assert_interrupted_on(daemons, &)
    script = Thread.current
    timer = Thread.new do
      daemons.each { wait_for_kernel(_1) }
      script.raise(Timeout::Error)
    rescue Timeout::Error
      script.raise("a daemon never got to work")
    end
    assert_raises(Timeout::Error, &)
  ensure
    timer.kill.join
  end
end
