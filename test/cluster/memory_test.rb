# frozen_string_literal: true

require_relative "cluster_test_case"
require_relative "../support/proxy"

# Arrays that do not fit everywhere.
class ClusterMemoryTest < ClusterTestCase
  # It is 160 MB, and the sort needs three copies.
  def test_an_array_may_be_larger_than_any_worker_and_than_the_client_ever_is
    size = 20_000_000
    Daemons.run(6, "--memory", "140M") do |daemons|
      env = { "PARARUBY_WORKERS" => daemons.addresses.join(","), "PARARUBY_KEY" => daemons.key }
      *totals, peak = run_ruby(<<~RUBY, env:).split.map(&:to_i)
        array = ParaRuby.range(#{size}).map { |i| (i * 7919) % #{size} }.compute
        p array.stencil(boundary: :wrap) { |g| g[-1] + g[1] }.sum
        sorted = array.sort.compute
        array.free
        p sorted.cumsum[-1], File.read("/proc/self/status")[/VmHWM:\\s*(\\d+)/, 1].to_i * 1024
      RUBY

      assert_equal [2 * (0...size).sum, (0...size).sum], totals
      assert_operator peak, :<, size * 8 * 3 / 4
    end
  end

  def test_the_others_take_what_a_worker_has_no_room_for
    expected = OPERATIONS.transform_values { digest(_1.call(numbers.compute)) }
    with_small_worker do |daemons|
      daemons.connect_evenly do
        assert_equal(expected, OPERATIONS.transform_values { digest(_1.call(numbers.compute).compute) })
      end

      assert_match(/cannot allocate/, daemons[1].log)
    end
  end

  def test_the_splitter_and_data_from_ruby_get_round_a_full_worker_too
    data = ParaRuby.from_binary(numbers.to_binary, dtype: :int64)
    expected = [digest(costly(SIZE, 3)), digest(data)]
    with_small_worker("1K") do |daemons|
      daemons.connect { assert_equal expected, [digest(costly(SIZE, 3).compute), digest(data)] }
    end
  end

  def test_shares_follow_free_memory_when_all_of_it_is_needed
    Daemons.run(1, "--memory", "20M") do |daemons|
      Daemon.run("--threads", "1", "--memory", "5M", key: daemons.key) do |small|
        daemons.connect_evenly([small.address, daemons[0].address]) do
          assert_equal locally { digest(numbers) }, digest(numbers.compute)
          assert_error(ParaRuby::OutOfMemory, "memory limit") { numbers(4_000_000).compute }
          assert_equal 45, ParaRuby.range(10).sum
        end
      end
    end
  end

  def test_a_checkpoint_passes_over_a_worker_with_no_room
    expected = digest(smoothed(numbers(100_000), 130))
    with_small_worker("1K") do |daemons|
      daemons.connect([daemons[0].address]) do |cluster|
        array = smoothed(numbers(100_000), 120)
        cluster.add(daemons[1].address, daemons[2].address)
        array = smoothed(array, 10)

        assert_operator memory_used_on(daemons[2]), :>=, 100_000 * 8 / 2
        assert_equal expected, digest(array)
      end
    end
  end

  def test_a_select_needs_room_only_for_what_it_keeps
    size = 8_000_000
    Daemon.run("--threads", "2", "--memory", "16M") do |own|
      own.connect do
        assert_equal [0, size / 2], ParaRuby.range(size).select { (_1 % (size / 2)).zero? }.to_a
        assert_equal [size - 1, size - 2, size - 3], ParaRuby.range(size).max(3).to_a
        assert_equal ParaRuby.range(size / 5) * 5, ParaRuby.range(size).select { (_1 % 5).zero? }.compute
        assert_error(ParaRuby::OutOfMemory, "memory limit") { ParaRuby.range(size).select(&:odd?).compute }
      end
    end
  end

  # Ruby sees no reason to collect so little garbage.
  def test_earlier_steps_of_an_iteration_make_way_on_a_small_worker
    after = ->(steps) { steps.times.inject(numbers(250_000)) { |last, _| smooth(last) } }
    iterate = -> { [400, 200, 230].map { digest(after.call(_1)) } }
    Daemon.run("--threads", "1", "--memory", "16M") { |own| assert_equal(iterate.call, own.connect { iterate.call }) }
  end

  def test_many_bins_are_added_up_without_the_client
    expected = digest(numbers.bincount)
    Proxy.run(shared[0]) do |proxy|
      shared.connect([proxy.address, *shared.addresses.drop(1)]) do
        assert_equal expected, in_pieces(7) { digest(numbers.bincount.compute) }
      end

      assert_operator proxy.client_bytes, :<, PRIME / 4
    end
  end

  private

  # The second of three has little memory.
  def with_small_worker(memory = "4M")
    Daemons.run(1) do |daemons|
      daemons.start("--memory", memory)
      daemons.start
      yield daemons
    end
  end
end
