# frozen_string_literal: true

require_relative "cluster_test_case"
require_relative "../support/cuda_driver"

# Giving up workers loses no array.
class LeavingTest < ClusterTestCase
  BYTES = CHECKPOINTED * 8
  # For a script: 130 steps on 400 kB, which pass a checkpoint.
  ITERATE = <<~RUBY.freeze
    def iterate = 130.times.inject(ParaRuby.range(#{CHECKPOINTED})) { |last, _| (last + 1).compute.tap { last.free } }
    def clients = ParaRuby.const_get(:Native).inspect_daemon(*ENDPOINT)[:clients]
  RUBY
  TOTAL = (130...(130 + CHECKPOINTED)).sum

  def test_an_iteration_is_saved_after_the_block_of_a_launcher
    step = ->(heat) { heat.stencil(boundary: 0.0) { |g| (g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1]) / 4 } }
    heat = expected = ParaRuby.random(250, 250, seed: 3)
    500.times { expected = step.call(expected) }
    ParaRuby::Cluster.local(2, threads: 1) { 500.times { heat = step.call(heat) } }
    heat.save_npy(path = File.join(folder, "heat.npy"))

    assert_equal expected, ParaRuby.load_npy(path)
  end

  def test_every_way_to_give_up_a_cluster
    ways = [:close.to_proc, ->(_) { ParaRuby.disconnect }, ->(_) { daemon.connect },
            ->(cluster) { cluster.remove(cluster.workers).close }]
    expected = digest(smooth(checkpointed))
    ways.each do |way|
      cluster = shared.connect.tap { Daemons.share_evenly(_1) }
      held = { pending: smooth(checkpointed)[0..] }
      way.call(cluster)

      assert_equal expected, digest(held[:pending])
      ParaRuby.disconnect
    end
  end

  def test_a_block_that_raises
    array = nil
    assert_raises(IOError) { shared.connect_evenly { raise IOError if (array = checkpointed) } }

    assert_equal checkpointed_digest, digest(array)
  end

  def test_only_what_is_alive_and_cannot_be_made_again_comes_home
    with_meter do |daemons, sent|
      kept = daemons.connect_evenly do
        # Ruby takes whatever is left on a stack for alive, so the garbage is made in a thread that ends.
        maker = Thread.new(internal(:Settings)[:worker]) do |worker|
          internal(:Settings).with({ worker: }) { [checkpointed, checkpointed, numbers.compute].drop(1) }
        end
        maker.value.tap { sent.call }
      end

      assert_equal BYTES, sent.call
      assert_equal([checkpointed_digest, digest(numbers)], kept.map { digest(_1) })
    end
  end

  def test_a_checkpoint_comes_home_in_place_of_the_many_arrays_made_from_it
    with_meter do |daemons, sent|
      kept = daemons.connect_evenly do
        source = checkpointed
        Array.new(5) { (source + _1).compute }.tap { source.free.then { sent.call } }
      end

      assert_equal BYTES, sent.call
      assert_equal(Array.new(5) { digest(checkpointed + _1) }, kept.map { digest(_1) })
    end
  end

  def test_an_array_made_on_one_cluster_from_a_checkpoint_on_another_outlives_both
    array, = shared.connect_evenly do
      source = checkpointed
      daemon.connect { [(source + 1).compute] }.tap { source.free }
    end

    assert_equal digest(checkpointed + 1), digest(array)
  end

  def test_an_array_comes_home_if_its_checkpoint_has_been_lost
    Daemons.run(2) do |daemons|
      Daemons.share_evenly(daemons.connect)
      source = checkpointed
      array, = daemon.connect do
        [(source + 1).compute].tap { source.free.then { daemons.each { _1.signal(:STOP) }.each(&:finish) } }
      end
      ParaRuby.disconnect

      assert_equal digest(checkpointed + 1), digest(array)
    end
  end

  def test_an_iteration_in_another_thread_keeps_its_last_step
    cluster = shared.connect.tap { Daemons.share_evenly(_1) }
    steps = [checkpointed]
    iteration = Thread.new(cluster.send(:worker_set)) do |worker|
      internal(:Settings).with({ worker: }) { loop { steps << (steps.last + 1).compute } }
    rescue ParaRuby::ConnectionError => e
      e.message
    end
    Thread.pass until steps.size > 120
    cluster.close

    assert_includes iteration.value, "closed"
    assert_equal digest(checkpointed + (steps.size - 1)), digest(steps.last)
  end

  def test_an_array_whose_lineage_was_dropped_for_lack_of_room_comes_home
    Daemons.run(1) do |daemons|
      daemons.start("--memory", "1K")
      array, = daemons.connect do
        [2050.times.inject(ParaRuby.range(CHECKPOINTED)) { |last, _| (last + 1).compute.tap { last.free } }]
      end

      assert_equal (2050...(2050 + CHECKPOINTED)).sum, array.sum
    end
  end

  def test_what_only_a_gpu_worker_could_make_comes_home
    source = 'extern "C" __global__ void fill(long long* out) { out[threadIdx.x] = 7 * threadIdx.x; }'
    Daemon.run("--threads", "1", "--allow-raw-kernels", env: CudaDriver.env) do |own|
      filled, chosen, expected = own.connect do
        sines = ParaRuby.range(1000...5000)
        odd = ParaRuby.with(device: :gpu) { sines.select { |i| (Math.sin(i) * (2.0**53)).to_i.odd? } }
        [ParaRuby::CudaKernel.new(source, "fill").launch(ParaRuby.range(3), grid: 1, block: 3).first + 1, odd, odd.to_a]
      end

      assert_equal [[1, 8, 15], expected], [filled.to_a, chosen.to_a]
    end
  end

  def test_with_no_room_at_home_the_workers_keep_the_array_until_it_is_freed
    output = run_on_two(<<~RUBY)
      ParaRuby.const_get(:Native)::Testing.limit_memory(#{BYTES / 2})
      cluster = ParaRuby.connect
      array = iterate
      cluster.remove(cluster.workers) rescue p $!.class, cluster.workers.size
      cluster.close
      p ParaRuby.devices.first.worker, array[-1], clients
      array.free
      GC.start.then { sleep 0.05 } until clients.zero?
    RUBY

    assert_equal ["ParaRuby::OutOfMemory", "2", "nil", (CHECKPOINTED + 129).to_s, "1"],
                 output.lines(chomp: true).grep_v(/no room/)
    assert_match(/no room.*127.0.0.1:\d+.* stay in use/, output)
  end

  def test_a_process_that_ends_brings_nothing_home
    with_meter do |daemons, sent|
      run_on(daemons, <<~RUBY)
        ready = Queue.new
        Thread.new { ParaRuby.connect { ready << ($first = iterate); sleep } }
        ready.pop
        ParaRuby::Cluster.send(:remove_const, :RELEASE_SECONDS)
        ParaRuby::Cluster::RELEASE_SECONDS = 1000
        ParaRuby.connect { $second = iterate; exit }
      RUBY

      assert_equal 0, sent.call
    end
  end

  def test_a_block_that_is_interrupted_gives_up_its_workers_afterwards
    assert_equal "#{TOTAL}\n", run_on_two(<<~RUBY)
      begin
        ParaRuby.connect { $array = iterate; raise Interrupt }
      rescue Interrupt
        sleep 0.05 until clients.zero?
      end
      p $array.sum
    RUBY
  end

  def test_a_cluster_whose_workers_have_failed_still_closes
    Daemons.run(2) do |daemons|
      array, = daemons.connect_evenly { [checkpointed].tap { daemons.each { _1.signal(:STOP) }.each(&:finish) } }

      assert_error(ParaRuby::DataLost, "failed") { array.sum }
    end
  end

  private

  # Yields two daemons, and a lambda that gives the bytes that they have sent home since its last call. What they send
  # each other follows their measured speeds, and is left out.
  def with_meter
    Daemons.run(2, "--metrics", "127.0.0.1:0") do |daemons|
      before = 0
      net = ->(daemon) { daemon.metrics.values_at("sent_bytes_total", "received_bytes_total").inject(:-) }
      yield daemons, -> { -before + (before = daemons.sum(&net)) }
    end
  end

  def run_on_two(script) = Daemons.run(2) { run_on(_1, script) }

  def run_on(daemons, script)
    env = { "PARARUBY_WORKERS" => daemons.addresses.join(","), "PARARUBY_KEY" => daemons.key }
    run_ruby("ENDPOINT = #{[daemons[0].host, daemons[0].port, daemons.key, false]}\n#{ITERATE}#{script}", env:)
  end
end
