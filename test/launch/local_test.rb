# frozen_string_literal: true

require_relative "launch_helper"

class LocalLaunchTest < LaunchTest
  def local(...) = ParaRuby::Cluster.local(...)

  def test_a_block_runs_on_the_workers_and_leaves_none
    array = local(3) do |cluster|
      assert_workers 3
      assert_equal cluster.workers.sort, ParaRuby.devices.map(&:worker).uniq.sort
      assert_equal SQUARES, squares
      ParaRuby.range(4).map { _1 * 2 }
    end
    assert_equal [[], [0, 2, 4, 6]], [processes, array.to_a]
    assert_raises(ZeroDivisionError) { local(1) { 1 / 0 } }
    assert_empty processes
  end

  def test_without_a_block_they_last_until_the_cluster_closes
    cluster = local(2, threads: 1, memory: "64M")
    assert_equal [[SQUARES], [64 << 20] * 2], [[squares], ParaRuby.devices.map(&:memory)]
    cluster.close
    assert_empty processes
    local(1)
    ParaRuby.disconnect
    assert_empty processes
  end

  def test_they_end_with_their_client_however_it_ends
    assert_equal "2\n", run_ruby("p ParaRuby::Cluster.local(2).workers.size")
    assert_empty processes
    kill_once_ready("p ParaRuby::Cluster.local(2)") { assert_workers 2 }
    eventually { processes.empty? }
  end

  def test_they_outlast_an_earlier_exit_handler
    assert_equal ["#{(130...50_130).sum}\n", []], [run_ruby(<<~RUBY), processes]
      array = ParaRuby.range(50_000)
      at_exit { p array.sum }
      ParaRuby::Cluster.local(2, threads: 1)
      130.times { array = (array + 1).compute }
    RUBY
  end

  def test_a_forked_child_neither_stops_them_nor_keeps_them
    script = <<~RUBY
      cluster = ParaRuby::Cluster.local(1)
      Process.wait(fork { cluster.close })
      p ParaRuby.range(4).sum
      reader, writer = IO.pipe
      sleeper = fork { writer.close; reader.read }
      cluster.close
      writer.close
      Process.wait(sleeper)
    RUBY
    assert_equal ["6\n", []], [run_ruby(script), processes]
  end

  def test_they_share_out_the_default_memory_which_leaves_room
    whole = File.read("/proc/meminfo")[/MemTotal:\s*(\d+)/, 1].to_i * 1024
    default = ParaRuby.devices.first.memory

    assert_operator default, :<=, whole - (whole / 8)
    assert_equal [default / 2] * 2, local(2, gpus: []) { ParaRuby.devices.map(&:memory) }
  end

  def test_a_worker_that_cannot_start_says_why
    assert_error(ParaRuby::ConnectionError, /worker 1 of 2/, /"lots" is not a size/) { local(2, memory: "lots") }
    assert_empty processes
  end

  def test_bad_arguments
    assert_error(ArgumentError, /positive Integer/) { local(0) }
    assert_error(ArgumentError, /unknown option thread:/, /threads/) { local(1, thread: 1) }
    assert_error(ArgumentError, /timeout:/) { local(1, timeout: 0) }
    assert_error(ParaRuby::AuthenticationError, /cannot read/) { local(1, key: File.join(@folder, "none")) }
    assert_error(ArgumentError, /at least one host/) { ParaRuby::Cluster.ssh([]) }
    assert_error(ArgumentError, /nodes:/) { ParaRuby::Cluster.slurm(nodes: 0) }
  end

  def test_a_missing_program_is_named
    script = "ENV['PATH'] = '/nowhere'; (ParaRuby::Cluster.slurm rescue p $!)"
    assert_match(/ConnectionError: cannot start Slurm: No such file.*salloc/, run_ruby(script))
  end
end
