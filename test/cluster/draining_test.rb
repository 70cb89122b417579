# frozen_string_literal: true

require_relative "cluster_test_case"
require_relative "../support/cuda_driver"
require "minitest/mock"

# Workers that are restarted or replaced in good order.
class DrainingTest < ClusterTestCase
  def test_an_idle_client_moves_its_checkpoints_to_new_workers
    Daemons.run(2) do |daemons|
      daemons.connect_evenly do |cluster|
        array = checkpointed
        cluster.add(daemons.start.address, daemons.start.address)
        daemons.first(2).each { drain(_1) }

        assert_operator daemons.drop(2).map { memory_used_on(_1) }.min, :>=, CHECKPOINTED * 8
        daemons[2].finish

        assert_equal checkpointed_digest, digest(array)
      end
    end
  end

  def test_all_workers_may_drain_at_once_and_a_job_waits_for_their_return
    Daemons.run(2) do |daemons|
      Daemons.share_evenly(daemons.connect)
      array = checkpointed
      daemons.each { _1.signal(:TERM) }.each { drain(_1, 0) }
      job = Thread.new { digest(array) }

      assert_nil job.join(0.3)
      daemons[1].restart

      assert_equal checkpointed_digest, job.value
    end
  end

  def test_the_only_worker_gives_up_the_results_of_a_cuda_kernel_from_before_and_during_its_drain
    kernel = ParaRuby::CudaKernel.new('extern "C" __global__ void twice(long long* x) { x[threadIdx.x] *= 2; }',
                                      "twice")
    Daemon.run("--threads", "1", "--allow-raw-kernels", env: CudaDriver.env) do |own|
      worker_set = own.connect.send(:worker_set)
      before, = kernel.launch(ParaRuby.range(3), grid: 1, block: 3)
      busy = Thread.new { endless_array.sum }
      wait_for_kernel(own)
      own.signal(:TERM)
      eventually { ParaRuby.devices && worker_set.staying.empty? && worker_set.draining.empty? }
      during, = kernel.launch(before, grid: 1, block: 3)
      busy.kill.join
      own.restart

      assert_equal [[0, 2, 4], [0, 4, 8]], [before.to_a, during.to_a]
    end
  end

  def test_a_busy_client_goes_on_through_a_rolling_restart
    Daemons.run(2) do |daemons|
      daemons.connect_evenly do
        array = checkpointed
        operator = Thread.new { daemons.each { |each| drain(each).then { each.restart } } }
        steps = (1..).find { (array = smooth(array).compute).then { operator.join(0.005) } }

        assert_equal locally { digest(smoothed(checkpointed, steps)) }, digest(array)
      end
    end
  end

  def test_the_client_follows_a_name_to_its_new_addresses
    with_name do |daemons, hosts, name|
      hosts.replace(daemons.first(2))
      cluster = daemons.connect(name).tap { Daemons.share_evenly(_1) }
      array = checkpointed
      hosts.replace(daemons.drop(2))
      eventually { cluster.workers == daemons.addresses.drop(2) && daemons.first(2).all? { _1.status[:clients].zero? } }

      assert_equal checkpointed_digest, digest(array)
    end
  end

  def test_a_name_may_grow_shrink_and_fail
    with_name do |daemons, hosts, name|
      cluster = daemons.connect(name)
      members = lambda do |*now|
        hosts.replace(now.map { daemons[_1] })
        cluster.instance_variable_get(:@membership).tap(&:stop_following).send(:follow_names)
        cluster.workers.map { daemons.addresses.index(_1) || _1 }.sort
      end

      assert_equal([[name], [0, 1, 2], [0, 1, 2], [2]], [[0], [0, 1, 2], [], [2]].map { members.call(*_1) })
      daemons[3].finish

      assert_equal [2, 3], members.call(3)
      assert_empty cluster.remove(name).workers + members.call(0, 1)
    end
  end

  # Only the system's resolver knows this short form, as only it knows a name from LDAP or mDNS.
  def test_names_go_through_the_systems_resolver
    assert_equal 45, shared.connect("127.1:#{shared[0].port}") { ParaRuby.range(10).sum }
    assert_error(ParaRuby::ConnectionError, "cannot look up no..name") { shared.connect("no..name") }
  end

  private

  def drain(daemon, signal = :TERM)
    assert_predicate daemon.finish(signal), :success?
    refute_match(/cancelling/, daemon.log)
  end

  # Yields four daemons on one port, the list of those that a name stands for, and that name. It is one that the
  # system's resolver takes for the first.
  def with_name
    Daemons.run(1) do |daemons|
      port = daemons[0].port
      (2..4).each { daemons.start(host: "127.0.0.#{_1}", port:) }
      hosts = [daemons[0]]
      lookup = lambda do |host, *|
        next [Addrinfo.tcp(host, port)] unless host == "localhost"

        hosts.empty? ? raise(SocketError) : hosts.map { Addrinfo.tcp(_1.host, port) }
      end
      Addrinfo.stub(:getaddrinfo, lookup) { yield daemons, hosts, "localhost:#{port}" }
    end
  end
end
