# frozen_string_literal: true

require "timeout"
require_relative "raw_test_case"

# A raw kernel costs at most its own helper process.
class IsolationTest < RawTestCase
  SPIN_SOURCE = "__global__ void spin(const volatile long* flag) { while (*flag) {} }"
  SPIN = ParaRuby::CudaKernel.new(SPIN_SOURCE, "spin")
  # A client whose helper has run a kernel, and which then reads what to do next.
  CLIENT = <<~RUBY.freeze
    spin = ->(flag) { ParaRuby::CudaKernel.new(#{SPIN_SOURCE.inspect}, "spin").launch(ParaRuby.array([flag]), grid: 1, block: 1) }
    trap(:INT, "DEFAULT") # a background job starts with it ignored
    $stdout.sync = true
    spin.call(0)
    puts "ready"
    begin
      spin.call(1) if gets == "spin\\n"
    rescue Interrupt
      puts "interrupted, then \#{spin.call(0)}"
    end
  RUBY

  on_both_workers :a_fault_leaves_the_worker_its_gpus_and_its_data do |worker|
    on_gpu = ParaRuby.with(device: :gpu) { ParaRuby.range(100).map { |i| i * i } }
    assert_saxpy_works
    ["__trap();", "x[1L << 40] = 1;"].each do |statement|
      before = helpers_of(worker)
      assert_error(ParaRuby::DeviceError, /the CUDA kernel wild failed/) do
        kernel("__global__ void wild(float* x) { #{statement} }").launch(floats(1), grid: 1, block: 1)
      end
      assert_equal 1, (before - helpers_of(worker)).size
      assert_saxpy_works
    end
    assert_equal(328_350, ParaRuby.with(device: :gpu) { on_gpu.sum })
  end

  on_both_workers :a_timeout_ends_a_kernel_that_never_would do |worker|
    SPIN.launch(ParaRuby.array([0]), grid: 1, block: 1)
    before = helpers_of(worker)
    timer = Thread.new(Thread.current) { |script| wait_until_busy(*before).then { script.raise(Timeout::Error) } }
    assert_raises(Timeout::Error) { SPIN.launch(ParaRuby.array([1]), grid: 1, block: 1) }
    timer.join

    assert_saxpy_works
    assert_equal 1, (before - helpers_of(worker)).size
  end

  def test_a_helper_that_was_killed_while_idle_is_replaced_unnoticed
    assert_saxpy_works
    Process.kill(:KILL, *helpers_of(Process.pid))
    assert_saxpy_works
  end

  def test_a_helper_that_is_killed_at_work_is_an_error
    SPIN.launch(ParaRuby.array([0]), grid: 1, block: 1)
    helper, = helpers_of(Process.pid)
    killer = Thread.new { Process.kill(:KILL, wait_until_busy(helper)) }
    assert_error(ParaRuby::DeviceError, /helper process .*Killed/) { SPIN.launch(ParaRuby.array([1]), grid: 1, block: 1) }
    killer.join
  end

  def test_ctrl_c_ends_the_kernel_and_the_program_goes_on
    with_client do |client|
      client.puts "spin"
      wait_until_busy(helpers_of(client.pid).first)
      Process.kill(:INT, client.pid)
      assert_equal "interrupted, then []\n", client.gets
    end
  end

  def test_a_busy_helper_dies_with_its_parent
    with_client do |client|
      client.puts "spin"
      helper = wait_until_busy(helpers_of(client.pid).first)
      Process.kill(:KILL, client.pid)
      assert_ends helper
    end
  end

  def test_each_client_of_a_daemon_has_a_helper_that_ends_with_it
    Daemon.run("--allow-raw-kernels") do |daemon|
      with_client(daemon.env) do |client|
        theirs, = helpers_of(daemon.pid)
        client.puts "spin"
        wait_until_busy(theirs)
        ours = daemon.connect { assert_saxpy_works.then { helpers_of(daemon.pid) - [theirs] } }
        assert_equal 1, ours.size
        assert_ends ours.first

        assert_equal [theirs], helpers_of(daemon.pid)
        Process.kill(:KILL, client.pid)
        assert_ends theirs
      end
    end
  end

  def test_a_forked_child_leaves_the_parents_helper_alone
    assert_saxpy_works
    helpers = helpers_of(Process.pid)
    child = fork do
      assert_error(ParaRuby::DeviceError, /fork/) { assert_saxpy_works }
      exit!(true)
    ensure
      exit!
    end

    assert_predicate Process.wait2(child).last, :success?
    assert_saxpy_works
    assert_equal helpers, helpers_of(Process.pid)
  end

  def test_a_daemon_refuses_raw_kernels_unless_they_are_allowed
    Daemon.run do |daemon|
      daemon.connect do
        lazy = ParaRuby.range(2).cast(:float32)
        report = ParaRuby.profile do
          assert_error(ParaRuby::DeviceError, /--allow-raw-kernels/) { SAXPY.launch(2, 1, lazy, lazy, grid: 1, block: 2) }
          assert_error(ParaRuby::DeviceError, /--allow-raw-kernels/) { SAXPY.tabulate(shape: 1, dtype: :int8) }
        end
        assert_equal [0, 0, []], [report.kernels, report.compilations, helpers_of(daemon.pid)]
      end
    end
  end

  def test_a_restarted_daemon_gets_the_arguments_again_but_has_lost_the_results
    Daemon.run("--allow-raw-kernels") do |daemon|
      daemon.connect do
        x = ParaRuby.range(2).cast(:float32)
        lost, = SAXPY.launch(2, 1, x, x, grid: 1, block: 2)
        daemon.restart
        assert_equal [0.0, 3.0], SAXPY.launch(2, 2, x, x, grid: 1, block: 2).first.to_a
        assert_error(ParaRuby::DataLost, /CudaKernel/) { lost.to_a }
      end
    end
  end

  def test_without_a_gpu_the_reason_is_given
    script = <<~RUBY
      kernel = ParaRuby::CudaKernel.new("__global__ void k() {}", "k")
      kernel.launch(grid: 1, block: 1) rescue print $!.class, ": ", $!.message
    RUBY
    assert_match(/\AParaRuby::DeviceError: .*no_such_module/,
                 run_ruby(script, env: { "PARARUBY_CUDA_DRIVER" => "/no_such_module.so" }))
  end

  private

  def with_client(env = {})
    IO.popen([env, RbConfig.ruby, "-I", LIB, "-rpararuby", "-e", CLIENT], "r+") do |client|
      assert_equal "ready\n", client.gets
      yield client
    ensure
      Process.kill(:KILL, client.pid)
    end
  end

  # The fields of /proc/PID/stat that follow the name, if it is a helper that still runs.
  def helper_status(pid)
    File.read("/proc/#{pid}/stat")[/\(pararuby-raw-he\w*\) ([^Z].*)/, 1]&.split
  rescue Errno::ENOENT, Errno::ESRCH
    nil
  end

  def helpers_of(parent)
    Dir.children("/proc").grep(/\A\d+\z/).map(&:to_i).select { helper_status(_1)&.at(1) == parent.to_s }
  end

  # A helper that waits for a real card may use no processor time, so this gives up after a while.
  def wait_until_busy(*pids)
    ticks = -> { pids.sum { helper_status(_1).to_a.values_at(11, 12).sum(&:to_i) } }
    start = ticks.call
    (ENV["TEST_GPU"] == "real" ? 300 : 6000).times { ticks.call > start + 10 ? break : sleep(0.01) }
    pids.first
  end

  def assert_ends(pid)
    3000.times { helper_status(pid) ? sleep(0.01) : break }
    assert_nil helper_status(pid), "the helper still runs"
  end
end
