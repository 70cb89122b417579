# frozen_string_literal: true

require_relative "cluster_test_case"
require_relative "../support/cuda_driver"

class RecoveryTest < ClusterTestCase
  def test_only_what_a_killed_worker_held_is_made_again
    expected = numbers.sum
    Daemons.run(3) do |daemons|
      daemons.connect do
        array = nil
        lost = worker_shares { array = numbers }.fetch(daemons[1].address)
        daemons[1].finish

        assert_equal SIZE + lost, worker_shares { assert_equal expected, array.sum }.values.sum
        assert_equal SIZE, worker_shares { array.sum }.values.sum
      end
    end
  end

  def test_the_result_of_each_kind_of_pass_is_made_again_after_each_of_two_losses
    expected = OPERATIONS.transform_values { digest(_1.call(numbers.compute)) }
    Daemons.run(3) do |daemons|
      daemons.connect_evenly do
        results = OPERATIONS.transform_values { _1.call(numbers.compute).compute }
        [1, 0].each do |victim|
          daemons[victim].finish

          assert_equal(expected, results.transform_values { digest(_1) })
        end
      end
    end
  end

  def test_deferred_faults_are_made_again
    Daemons.run(2) do |daemons|
      daemons.connect do
        array = ParaRuby.range(SIZE).map { |i| 7 / (i - SIZE + 5) }
        array = 40.times.inject(array) { |each, _| each.map { _1 + 1 } }
        daemons.each(&:restart)

        assert_equal [39, 33, 47], [array[0], array[-6], array[-4]]
        assert_error(ZeroDivisionError, (SIZE - 5).to_s) { array.sum }
      end
    end
  end

  def test_a_select_by_the_last_bit_of_a_product_never_changes_its_size
    odd_products = lambda do
      product = ParaRuby.random(64, 2000, seed: 1).matmul(ParaRuby.random(2000, 64, seed: 2))
      product.flatten.select { |x| (x * (2.0**44)).to_i.odd? }.compute
    end
    Daemon.run("--threads", "1", env: CudaDriver.env) do |own|
      own.connect do
        on_cpu, on_gpu = %i[cpu gpu].map { ParaRuby.with(device: _1, &odd_products) }
        skip "both devices keep as many elements" if on_cpu.size == on_gpu.size
        own.restart

        assert_error(ParaRuby::DataLost, "differently", "product") { ParaRuby.with(device: :gpu) { on_cpu.to_a } }
      end
    end
  end

  def test_a_select_by_the_last_bit_of_a_sine_is_made_again_on_another_kind_of_device
    odd_sines = -> { ParaRuby.range(1000...5000).select { |i| (Math.sin(i) * (2.0**53)).to_i.odd? }.compute }
    Daemon.run("--threads", "1", env: CudaDriver.env) do |own|
      own.connect do
        on_cpu, on_gpu = %i[cpu gpu].map { ParaRuby.with(device: _1, &odd_sines) }
        expected = on_cpu.to_a
        own.restart

        assert_equal expected, ParaRuby.with(device: :gpu) { on_cpu.to_a }
        assert_equal expected, ParaRuby.with(device: :cpu) { on_gpu.to_a }
      end
    end
  end

  def test_a_worker_killed_in_the_middle_of_a_pass_costs_only_time
    expected = digest(costly(200_000, 400).compute)
    Daemons.run(3) do |daemons|
      daemons.connect do
        killer = after_tasks(daemons[0], 1) { daemons[0].finish }

        assert_equal expected, digest(held_up_by(daemons[1], killer) { costly(200_000, 400).compute })
      end
    end
  end

  def test_a_worker_killed_in_the_middle_of_a_count_takes_only_its_own_bins_with_it
    expected = digest(numbers.bincount)
    Daemons.run(3) do |daemons|
      daemons.connect do
        killer = after_tasks(daemons[0], 3) { daemons[0].finish }
        counts = held_up_by(daemons[1], killer) { in_pieces(6) { numbers.bincount(PRIME).compute } }

        assert_equal expected, digest(counts)
      end
    end
  end

  def test_a_frozen_worker_is_left_behind_and_comes_back
    expected = digest(smoothed(numbers, 4))
    Daemons.run(3) do |daemons|
      daemons.connect_evenly do
        array = smoothed(numbers, 4) { |step| daemons[1].signal(:STOP) if step == 2 }

        assert_equal [expected, 2], [digest(array), ParaRuby.devices.map(&:worker).uniq.size]
        daemons[1].signal(:CONT)
        eventually { ParaRuby.devices.map(&:worker).uniq.size == 3 }

        assert_equal expected, digest(array)
      end
    end
  end

  # A checkpoint is made every 128 steps.
  def test_a_long_iteration_survives_one_loss_after_another
    expected = digest(smoothed(numbers(200_000), 400))
    Daemons.run(4) do |daemons|
      daemons.connect_evenly do
        events = { 127 => [0, :restart], 130 => [0, :finish], 131 => [1, :finish], 257 => [2, :finish],
                   390 => [3, :restart] }
        array = smoothed(numbers(200_000), 400) { |step| events[step]&.then { |i, event| daemons[i].send(event) } }

        assert_equal expected, digest(array)
      end
    end
  end

  # The frozen worker has joined late, so nothing calls it until lost data is being made again.
  def test_a_loss_during_recovery_is_survived
    expected = smoothed(numbers(200_000), 3).to_binary
    Daemons.run(4) do |daemons|
      daemons.connect_evenly(daemons.addresses.first(3)) do |cluster|
        array = smoothed(numbers(200_000).compute, 3)
        cluster.add(daemons[3].address)
        daemons[0].finish
        killer = after_tasks(daemons[2], 1) { daemons[2].finish }

        assert expected == held_up_by(daemons[3], killer) { array.to_binary }, "the bytes differ"
      end
    end
  end

  def test_a_long_iteration_keeps_few_steps
    Daemons.run(2) do |daemons|
      daemons.connect_evenly do
        array = numbers(200_000).compute
        300.times { array = smooth(array).compute.tap { array.free } }

        eventually { daemons.sum { memory_used_on(_1) } <= 5 * 200_000 * 8 }
      end
    end
  end

  def test_with_no_worker_left_each_is_named_and_nothing_is_lost
    Daemons.run(2) do |daemons|
      daemons.connect do
        array = numbers.compute
        daemons.each(&:finish)

        assert_error(ParaRuby::ConnectionError, *daemons.addresses) { array.sum }
        daemons[1].restart

        assert_equal locally { numbers.sum }, array.sum
      end
    end
  end

  def test_data_is_lost_only_with_both_copies_of_its_checkpoint
    Daemons.run(2) do |daemons|
      daemons.connect_evenly do
        young, old = [100, 140].map { smoothed(numbers(200_000), _1) }
        daemons.each { _1.signal(:STOP) }.each(&:finish).each(&:restart)

        assert_equal locally { digest(smoothed(numbers(200_000), 100)) }, digest(young)
        assert_error(ParaRuby::DataLost, "history") { old.sum }
        assert_includes old.inspect, "DataLost"
      end
    end
  end
end
