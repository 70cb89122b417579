# frozen_string_literal: true

require_relative "remote_test_case"
require "minitest/mock"
require "pararuby/cli"

class CommandTest < RemoteTestCase
  def assert_fails(status, cause, *arguments)
    output, errors, actual = pararuby(*arguments)

    assert_equal ["", status], [output, actual], errors
    assert_includes errors, cause
  end

  def test_version_and_help
    assert_equal ["pararuby #{ParaRuby::VERSION}\n", "", 0], pararuby("--version")
    assert_match(/worker.*keygen.*status/m, pararuby("--help").first)
    assert_match(/--listen.*--memory/m, pararuby("worker", "--help").first)
    assert_match(/--insecure/, pararuby("status", "--help").first)
    assert_fails(2, 'unknown command "wroker"', "wroker")
  end

  def test_keygen_never_overwrites
    file = File.join(folder, "pararuby", "cluster.pem")

    assert_equal ["wrote #{file}\n", "", 0], pararuby("keygen")
    key = File.read(file)

    assert_fails(1, "already exists", "keygen", file)
    assert_equal key, File.read(file)
  end

  def test_worker_serves_with_the_default_key_until_it_is_told_to_stop
    %i[TERM INT].each do |signal|
      IO.popen([RbConfig.ruby, COMMAND, "worker", "--listen", "127.0.0.1:0"], err: File::NULL) do |worker|
        address = worker.gets[/\Alistening on (127\.0\.0\.1:\d+)\n\z/, 1]

        assert_equal [address], ParaRuby.connect(address).workers
      ensure
        Process.kill(signal, worker.pid)
      end

      assert_predicate Process.last_status, :success?
    end
  end

  def test_a_busy_worker_stops_cleanly
    Daemon.run do |own|
      own.connect
      operator = Thread.new { wait_for_kernel(own).then { own.finish(:INT) } }

      assert_error(ParaRuby::ConnectionError, own.address) { endless_array.sum }
      assert_predicate operator.value, :success?
    end
  end

  def test_worker_names_what_is_wrong_with_its_flags
    worker = ["worker", "--listen", "127.0.0.1:0"]
    damaged = File.join(folder, "damaged.pem").tap { File.write(_1, "hello") }

    assert_fails(1, "#{daemon.address}: Address already in use", "worker", "--listen", daemon.address)
    assert_fails(1, "#{damaged} is damaged", *worker, "--key", damaged)
    assert_fails(2, "--insecure", *worker, "--key", daemon.key, "--insecure")
    assert_fails(2, '"lots" is not a size', *worker, "--memory", "lots")
    assert_fails(2, "--threads", *worker, "--threads", "0")
  end

  def test_status_reports_on_each_worker
    Daemon.run("--threads", "1", "--memory", "1.5g", "--gpus", "none") do |own|
      output, _, status = pararuby("status", env: own.env)

      assert_equal [<<~TEXT, 0], [output.sub(/cpu: .*,/, "cpu: NAME,"), status]
        #{own.address}: ready
          version: #{ParaRuby::VERSION}
          cpu: NAME, 1 thread
          memory: 0 B of 1.5 GiB in use
          clients: 0
          tasks: 0 running, 0 finished
      TEXT
      both, _, status = with_closed_port { |address| pararuby("status", "--key", own.key, own.address, address) }

      assert_match(/\A\S+: not ready\n.*Connection refused\n\z/, both.delete_prefix(output))
      assert_equal 1, status
    end
  end

  def test_status_shows_the_work_of_a_worker_that_is_draining
    Daemon.run do |own|
      own.connect
      kept = ParaRuby.range(2**20).compute
      busy = Thread.new { endless_array.sum }
      wait_for_kernel(own)
      own.signal(:TERM)
      eventually { own.status[:draining] }
      output, _, status = pararuby("status", env: own.env)

      assert_match(/\A#{own.address}: draining\n.*memory: 8 MiB of .*clients: 1\n  tasks: 1 running, 1 finished/m,
                   output)
      assert_equal [1, 2**20], [status, kept.size]
    ensure
      busy&.kill&.join
    end
  end

  def test_status_asks_every_address_of_a_name
    Daemon.run do |own|
      records = %w[127.0.0.2 127.0.0.1].map { Addrinfo.tcp(_1, own.port) }
      output, = Daemon.run(host: "127.0.0.2", port: own.port, key: own.key) do
        Addrinfo.stub(:getaddrinfo, records) do
          capture_io { assert_equal 0, internal(:CLI).new.run(["status", "--key", own.key, "many.test:#{own.port}"]) }
        end
      end

      assert_equal [own.address, "127.0.0.2:#{own.port}"], output.scan(/^(\S+): ready$/).flatten
    end
  end
end
