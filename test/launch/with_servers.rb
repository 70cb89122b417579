# frozen_string_literal: true

require "shellwords"
require_relative "../support/daemon"
require_relative "launch_helper"
require_relative "site"

class SshLaunchTest < LaunchTest
  def ssh(*hosts, **options, &) = ParaRuby::Cluster.ssh(*hosts, ssh_options: Site.ssh_options, **options, &)

  def processes(command) = super(command, "")

  def workers = processes("pararuby-worker\0--tethered")

  def test_hosts_need_no_key_and_keep_no_process
    ssh("first, root@second", threads: 1) do |cluster|
      assert_equal(%w[127.0.0.1 127.0.0.2], cluster.workers.map { _1[/[^:]+/] })
      assert_equal [SQUARES, 2, []], [squares, workers.size, processes(".pem")]
      assert_error(ParaRuby::AuthenticationError) { ParaRuby.connect(cluster.workers.first, insecure: true) { nil } }
    end
    assert_empty processes("--tethered")
  end

  def test_a_killed_client_leaves_nothing
    kill_once_ready("p ParaRuby::Cluster.ssh(%w[first second], ssh_options: #{Site.ssh_options})") do
      assert_equal 2, workers.size
    end
    eventually { processes("--tethered").empty? }
  end

  def test_another_command_and_a_talkative_host
    command = ["sh", "-c", 'printf "Welcome\nno newline"; exec "$@"', "sh",
               RbConfig.ruby, "#{LIB}/../exe/pararuby", "worker"]
    assert_equal SQUARES, ssh("first", command:) { squares }
  end

  def test_a_source_build_says_that_it_cannot_send_its_worker
    command = ["sh", "-c", 'echo "no worker on $0"']

    assert_error(ParaRuby::ConnectionError, /first has no ParaRuby/, /only the prebuilt gem/) do
      ssh("first", command: [*command, "Linux x86_64"])
    end
    assert_error(ParaRuby::ConnectionError, /that host has Linux aarch64/) { ssh("first", command: [*command, "Linux aarch64"]) }
  end

  def test_a_host_that_fails_is_named_and_the_others_are_stopped
    assert_error(ParaRuby::ConnectionError, /absent@second/, /Permission denied/) { ssh("first", "absent@second") }
    assert_error(ParaRuby::ConnectionError, /first/, /not found/) { ssh("first", command: "no-such-worker") }
    assert_error(ParaRuby::ConnectionError, /not ready after 1 s/) { ssh("first", command: "sh -c cat>/dev/null", timeout: 1) }
    eventually { processes("--tethered").empty? }
  end
end

class SlurmLaunchTest < LaunchTest
  def setup
    Site.start_slurm
    super
  end

  def slurm(...) = ParaRuby::Cluster.slurm(...)

  def jobs = `squeue --noheader --format=%j:%T:%C`.split

  def assert_nothing_is_left = eventually { jobs.empty? && processes.empty? }

  def test_a_job_of_its_own
    slurm(nodes: 2, partition: "main", time: 5, threads: 1) do |cluster|
      assert_equal(Site::NODES.values, cluster.workers.map { _1[/[^:]+/] })
      assert_equal [SQUARES, ["pararuby:RUNNING:4"]], [squares, jobs]
      assert_match(/ CPUs=4 /, `scontrol show step`)
      assert_match(/mem=8000M/, `scontrol show job`)
    end
    assert_nothing_is_left
  end

  def daemon?(pid)
    File.read("/proc/#{pid}/comm").start_with?("pararuby")
  rescue SystemCallError
    false
  end

  def test_a_worker_that_dies_does_not_end_the_job
    slurm(nodes: 2, cpus_per_task: 1, memory: "100M") do
      assert_equal ["pararuby:RUNNING:2"], jobs
      assert_match(/MinMemoryNode=1124M/, `scontrol show job`)
      Process.kill(:KILL, processes.find { daemon?(_1) })
      eventually { processes.one? { daemon?(_1) } }
      sleep 2
      assert_equal [SQUARES, ["pararuby:RUNNING:2"]], [squares, jobs]
    end
    assert_nothing_is_left
  end

  def test_inside_an_allocation
    script = <<~RUBY
      ENV["SRUN_CPUS_PER_TASK"] = ENV.fetch("SLURM_CPUS_PER_TASK") # as later versions of Slurm have it
      cpus = -> { `scontrol --oneliner show step`.scan(/ CPUs=(\\d+) .*Name=pararuby/).flatten }
      ParaRuby::Cluster.slurm { |cluster| p [cluster.workers.size, ParaRuby.range(4).sum, `squeue -h -o %j`] + cpus.call }
      600.times { `squeue --steps -h -o %j`.lines.one? ? break : sleep(0.1) }
      p `squeue --steps -h -o %j`
    RUBY
    ruby = [RbConfig.ruby, "-I", LIB, "-rpararuby", "-e", script]
    output = File.join(Site.folder, "output")
    sbatch = %W[sbatch --quiet --wait --nodes=2 --ntasks-per-node=2 --cpus-per-task=1 --job-name=outer
                --output=#{output}]
    assert system(*sbatch, "--wrap", ruby.shelljoin), -> { File.read(output) }
    assert_equal [[2, 6, "outer\n", "4"].inspect, "batch\n".inspect], File.readlines(output, chomp: true)
    assert_nothing_is_left
  end

  def test_a_killed_client_leaves_no_job_running_or_waiting
    kill_once_ready("p ParaRuby::Cluster.slurm(nodes: 2)") do
      kill_once_ready("Thread.new { ParaRuby::Cluster.slurm }; p 1") { eventually { jobs.grep(/PENDING/).any? } }
      eventually { jobs == ["pararuby:RUNNING:4"] }
    end
    assert_nothing_is_left
  end

  def test_giving_up_on_the_queue_cancels_the_job
    slurm(nodes: 2) do
      assert_error(ParaRuby::ConnectionError, /not ready after 5 s/, /queued/) { slurm(timeout: 5) }
      eventually { jobs == ["pararuby:RUNNING:4"] }
    end
  end

  def test_failures_have_slurms_or_the_workers_words
    assert_error(ParaRuby::ConnectionError, /Slurm/, /invalid partition/i) { slurm(partition: "none") }
    assert_error(ParaRuby::ConnectionError, /worker on (one|two)/, /not a size/) { slurm(nodes: 2, memory: "lots") }
    assert_nothing_is_left
  end
end

# As in a container, the worker is the first process of a namespace.
class FirstProcessTest < LaunchTest
  def children_of(pid) = File.read("/proc/#{pid}/task/#{pid}/children").split.map(&:to_i)

  def as_first_process
    Site.folder
    command = ["unshare", "--pid", "--fork", "--kill-child", Daemon::PROGRAM, "--insecure", "--listen=127.0.0.1:0"]
    IO.popen(command, err: %i[child out]) do |output|
      address = output.each_line.lazy.filter_map { _1[/listening on (\S+)/, 1] }.first
      yield children_of(output.pid).first, address, output
    end
    Process.last_status.exitstatus
  end

  def test_it_reaps_orphans_and_drains
    status = as_first_process do |first|
      usual = children_of(first)
      system("nsenter", "--pid", "--target", first.to_s, "sh", "-c", "sleep 600 &", exception: true)
      Process.kill(:KILL, *(children_of(first) - usual))
      eventually { children_of(first) == usual }
    ensure
      Process.kill(:TERM, first)
    end

    assert_equal 0, status
  end

  def test_a_second_sigterm_ends_it_at_once
    status = as_first_process do |first, address, log|
      ParaRuby.connect(address, insecure: true)
      busy = Thread.new { assert_raises(ParaRuby::ConnectionError) { ParaRuby.range(10**17).sum { _1 % 7 } } }
      port = address[/\d+\z/].to_i
      eventually { internal(:Native).inspect_daemon("127.0.0.1", port, nil, true)[:running_tasks] == 1 }
      Process.kill(:TERM, first)
      log.each_line.find { _1.include?("draining") }
      Process.kill(:TERM, first)
      busy.join
    end

    assert_equal 128 + Signal.list.fetch("TERM"), status
  end
end
