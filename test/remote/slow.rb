# frozen_string_literal: true

require_relative "remote_test_case"

# Too slow or too large for every run: `rake test:remote_slow` runs these and prints their figures.
class SlowRemoteTest < RemoteTestCase
  HUGE = (2 << 30) + 1

  def test_two_gibibytes_and_a_byte_make_a_round_trip
    bytes = (Random.new(1).bytes(1_000_003) * 2148).byteslice(0, HUGE)
    { "TLS" => false, "plaintext" => true }.each do |label, insecure|
      Daemon.run(insecure:) { |own| own.connect { round_trip(bytes, label) } }
      GC.start
    end
  end

  def test_a_kernel_that_runs_for_over_a_minute_is_not_taken_for_dead
    Daemon.run do |own|
      own.connect
      kept = ParaRuby.range(1000).compute

      assert_raises(Timeout::Error) { Timeout.timeout(70) { ParaRuby.with(threads: 1) { endless_array.sum } } }
      assert_equal 499_500, kept.sum
      refute_match(/lease|silent/, own.log)
    end
  end

  def test_a_frozen_worker_is_noticed_and_used_again_when_it_thaws
    Daemon.run do |own|
      own.connect
      kept = ParaRuby.range(1000).compute
      freezer = Thread.new { wait_for_kernel(own).then { own.signal(:STOP) }.then { now } }

      assert_error(ParaRuby::ConnectionError, own.address) { endless_array.sum }
      show "a frozen worker, during a call", now - freezer.value
      show("a frozen worker, on the next call") { assert_error(ParaRuby::ConnectionError, own.address) { kept.sum } }
      own.signal(:CONT)

      assert_equal 499_500, kept.sum
      wait_for_kernel(own, running: false)
    end
  end

  def test_a_stopped_client_keeps_its_arrays_and_a_killed_ones_give_way
    Daemon.run("--memory", "20M") do |own|
      run_ruby("$kept = ParaRuby.range(2_000_000).compute; exit!(true)", env: own.env)

      assert_equal "0\n1999999\n", run_ruby(<<~RUBY, env: own.env)
        kept = ParaRuby.range(1000).compute
        spawn("sleep 70; kill -CONT \#{Process.pid}")
        Process.kill(:STOP, Process.pid)
        p ParaRuby.profile { kept.to_a }.kernels, ParaRuby.range(2_000_000).compute[-1]
      RUBY
    end
  end

  def test_ten_thousand_discarded_results_of_64_mebibytes
    Daemon.run do |own|
      own.connect { 10_000.times { |n| ParaRuby.tabulate(8 << 20) { |i| i + n }.compute } }
      peak = File.read("/proc/#{own.pid}/status")[/VmHWM:\s*(\d+)/, 1].to_i / 1024
      puts "\nthe daemon's peak memory: #{peak} MiB"

      assert_operator peak, :<, 2048
    end
  end

  def test_a_hundred_forks
    script = "p 1.upto(100).count { ParaRuby.range(9).sum; Process.wait2(fork { ParaRuby.range(9).sum })[1].success? }"

    show("100 forks, with a call on each side") { assert_equal "100\n", run_ruby(script, env: daemon.env) }
  end

  private

  def round_trip(bytes, label)
    table = ParaRuby.from_binary(bytes, dtype: :uint8)
    show("#{label}: 2 GiB sent and summed") { table.sum }
    copies = [table.map(dtype: :uint8) { _1 }, ParaRuby.tabulate(HUGE, dtype: :uint8) { table[_1] }]
    copies.each do |copy|
      copy.compute
      returned = show("#{label}: 2 GiB fetched into a String") { copy.to_binary }

      assert bytes == returned, "the bytes differ"
      returned.clear
      copy.free
    end
  end

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def show(label, seconds = nil)
    start = now
    value = yield unless seconds
    puts format("\n%<label>s: %<seconds>.2f s", label:, seconds: seconds || (now - start))
    value
  end
end
