# frozen_string_literal: true

require_relative "matrix_helper"

# Work that the CPU and GPUs share. `rake test:split` runs all of what the first three tests sample.
class SplitTest < MatrixTest
  def test_the_split_changes_no_bit
    assert_same_at_every_split(%i[map select stencil], gpus: 2)
  end

  def test_a_sticky_error_anywhere_costs_only_time
    assert_survives_failures(:scan, :sticky, split: 0.7, step: 29)
    assert_survives_failures(:sort, :sticky, split: 0.7, gpus: 2, step: 19)
  end

  def test_an_error_anywhere_costs_only_time
    assert_survives_failures(:reduce, :error, split: 0.7, step: 23)
    assert_survives_failures(:select, :error, split: 0.7, gpus: 2, step: 17)
  end

  def test_a_number_is_the_gpus_share_even_of_a_small_job
    [[10, 0.3, 3], [1, 1, 1], [64_000, 0.25, 16_000]].each do |size, split, on_gpus|
      array = ParaRuby.array(numbers(size))
      on_cpus = shares { ParaRuby.with(split:) { scale(array) } }.to_h.fetch(:cpu, 0)

      assert_equal on_gpus, size - on_cpus
    end
  end

  def test_the_lowest_fault_wins_whichever_device_meets_it
    [[9000, 9500], [100, 9000], [6999, 7000]].each do |faults|
      assert_error(KeyError, "index #{faults.first})") { ParaRuby.with(split: 0.3) { hazards(10_000, faults:).sum } }
    end
  end

  def test_a_table_that_cannot_fit_sends_the_kernel_to_the_cpu
    table = ParaRuby.array(numbers(20_000))
    looked_up = ParaRuby.array([0, 19_999]).map { |i| table[i] }

    assert_silent do
      assert_equal([[:cpu, 2]], shares { ParaRuby.with(split: 1, gpu_memory: 100_000) { looked_up } })
    end
    assert_equal numbers(20_000).values_at(0, -1), looked_up.to_a
  end

  def test_a_gpu_that_stays_out_of_memory_hands_over_with_one_warning
    lines = lines_on_test_driver(<<~RUBY)
      array = ParaRuby.array([1] * 5000)
      CudaDriver.failing(:out_of_memory, call: :allocate, always: true) do
        ParaRuby.with(split: 0.5) { p Array.new(3) { scale(array).compute.sum } }
      end
    RUBY

    assert_equal ["ParaRuby: a GPU ran out of memory, so the CPU took over its work", "[15000, 15000, 15000]"], lines
  end

  def test_a_failure_of_a_gpu_that_was_asked_for_is_an_error
    assert_equal ["DeviceError right 0"], outcomes_of_failures(:map, :error, device: :gpu)
    assert_equal ["right right 0"], outcomes_of_failures(:map, :out_of_memory, device: :gpu)
    assert_equal ["DeviceError DeviceError 0"], outcomes_of_failures(:reduce, :sticky, device: :gpu)
  end

  def test_a_launch_that_finds_no_memory_is_tried_again
    assert_equal %w[15000 true], lines_on_test_driver(<<~RUBY)
      array = on_gpu { scale(ParaRuby.array([1] * 5000)).compute }
      p CudaDriver.failing(:out_of_memory, call: :launch) { p on_gpu { array.sum } }
    RUBY
  end

  def test_a_new_kernel_waits_for_the_gpu_that_has_its_data
    array = on_gpu { ParaRuby.range(2**18).compute }
    totals = []
    moved = bytes_moved { totals << array.sum { |x| x ^ 0x5eed } << ParaRuby.range(1000).sum { |i| array[i] + 13 } }

    assert_equal [(0...(2**18)).sum { _1 ^ 0x5eed }, (13...1013).sum], totals
    assert_equal 0, moved
  end

  def test_the_time_of_all_kernels_counts_toward_starting_cuda
    assert_equal %w[true], lines_on_test_driver(<<~RUBY)
      def started? = File.read("/proc/self/maps").include?("libcuda")
      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      # Each has a quarter of the time that it would need to start CUDA by itself.
      (3..200).lazy.take_while { !started? }.each do |divisor|
        block = eval("->(i) { 20.times.sum { |k| (i ^ k) % \#{divisor} } }")
        stop = nil
        stop ||= now + 0.25 while ParaRuby.tabulate(100_000, &block).sum && (stop.nil? || now < stop)
      end
      p started?
    RUBY
  end

  def test_small_jobs_never_start_cuda_and_a_long_one_takes_on_the_gpu_midway
    lines = lines_on_test_driver(<<~RUBY)
      def started? = File.read("/proc/self/maps").include?("libcuda")
      def walk(size, turns) = ParaRuby.tabulate(size) { |i| turns.times.sum { |k| (i ^ k) % 7 } }.sum
      100.times { walk(1000, 1) }
      p started?
      endless = Thread.new { walk(2**50, 50) }
      # The failure waits in its file until a kernel is launched.
      waiting = -> { File.exist?(ENV.fetch("TEST_CUDA_FAULT")) && endless.alive? }
      p CudaDriver.failing(:error, call: :launch) { sleep 0.01 while waiting.call }
      endless.kill.join
    RUBY

    assert_equal %w[false true], lines
  end
end
