# frozen_string_literal: true

require_relative "../support/daemon"
require_relative "launch_helper"

# What the launchers give ssh and Slurm. Each stand-in notes its arguments, its environment and its key, and ends.
class LaunchCommandsTest < LaunchTest
  STAND_IN = <<~SH.freeze
    #!/bin/sh
    exec #{RbConfig.ruby} --disable-gems -e '
      File.binwrite(ENV["NOTES"], Marshal.dump([ARGV, ENV.to_h, $stdin.gets("\\0", chomp: true)]))' -- "$@"
  SH
  Notes = Struct.new(:arguments, :environment, :key)

  def setup
    super
    @environment = ENV.to_h
    %w[ssh salloc srun].each { File.write(File.join(@folder, _1), STAND_IN, perm: 0o755) }
    ENV.update("PATH" => "#{@folder}:#{ENV.fetch("PATH")}", "NOTES" => File.join(@folder, "notes"),
               "TMPDIR" => @folder, "SLURM_JOB_ID" => nil)
  end

  def teardown
    ENV.replace(@environment)
    super
  end

  def launch(...)
    assert_error(ParaRuby::ConnectionError, /ended before it was ready/) { ParaRuby::Cluster.public_send(...) }
    Notes.new(*Marshal.load(File.binread(ENV.fetch("NOTES")))) # rubocop:disable Security/MarshalLoad -- our own
  end

  def permanent_key
    ENV.fetch("PARARUBY_KEY").tap { system(Daemon::PROGRAM, "keygen", _1, out: File::NULL, exception: true) }
  end

  def memory_flags(**options) = launch(:slurm, **options).arguments.grep(/\A--(mem|mem-\S+|exclusive)(=|\z)/)

  def test_each_launch_has_a_new_key_and_leaves_none
    keys = [launch(:ssh, "node"), launch(:ssh, "node"), launch(:slurm)].map(&:key) << File.read(permanent_key)

    assert_equal 4, keys.grep(/PRIVATE KEY/).uniq.size
    assert_equal ["cluster.pem"], Dir.glob("**/*.pem", base: @folder)
  end

  def test_the_permanent_key_does_not_open_a_launched_worker
    key = permanent_key
    ParaRuby::Cluster.local(1) do |cluster|
      assert_error(ParaRuby::AuthenticationError, "another key") { ParaRuby.connect(cluster.workers, key:) { nil } }
    end
  end

  def test_a_key_that_is_named_is_used
    key = permanent_key

    assert_equal File.read(key), launch(:ssh, "node", key:).key
  end

  def test_slurm_is_asked_for_the_memory_that_the_workers_will_use
    assert_equal %w[--exclusive --mem=0], memory_flags(memory: "4G")
    assert_equal %w[--exclusive --mem=2G], memory_flags(mem: "2G")
    assert_equal %w[--exclusive --mem-per-cpu=1G], memory_flags(mem_per_cpu: "1G")
    assert_equal %w[--mem=5120], memory_flags(cpus_per_task: 2, memory: 4 << 30)
    assert_equal %w[--mem=81920], memory_flags(cpus_per_task: 2, memory: "70 GiB")
    assert_empty memory_flags(cpus_per_task: 2, memory: "50%") + memory_flags(exclusive: false)
  end

  def test_a_step_does_not_inherit_the_size_of_the_jobs_tasks
    ENV.update("SLURM_JOB_ID" => "7", "SLURM_CPUS_PER_TASK" => "2", "SRUN_CPUS_PER_TASK" => "2",
               "SLURM_TRES_PER_TASK" => "cpu=2", "SLURM_GPUS_PER_TASK" => "1")
    environment = launch(:slurm).environment

    assert_equal ["7", []], [environment["SLURM_JOB_ID"], environment.keys.grep(/PER_TASK/)]
  end
end
