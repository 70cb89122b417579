# frozen_string_literal: true

require "fileutils"
require "socket"
require "timeout"
require "tmpdir"

# A real sshd, and a real Slurm with two nodes. They run in the namespaces that `Suites.in_namespaces` makes, which have
# no other network, and whose processes all end with the first.
module Site
  NODES = { "one" => "127.0.0.1", "two" => "127.0.0.2" }.freeze

  class << self
    def folder
      @folder ||= begin
        abort "Run this through its Rake task." unless Process.pid == 1
        system("ip link set lo up && ip address add 127.0.0.2/8 dev lo", exception: true)
        system("mount -t tmpfs -o mode=755 none /run", exception: true)
        system("hostname", "localhost", exception: true)
        "/run/site".tap { FileUtils.mkdir_p([_1, "/run/sshd"], mode: 0o755) }
      end
    end

    # The options with which ssh reaches `first` and `second`, and the two addresses.
    def ssh_options
      @ssh_options ||= begin
        %w[host user].each { system("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path(_1), exception: true) }
        serve("/usr/sbin/sshd", "-D", "-e", "-f", write("sshd_config", sshd_config))
        await { listens?(22) }
        ["-F", write("ssh_config", ssh_config)]
      end
    end

    # The same for a user who sees nothing of this machine but the system in `root`.
    def ssh_options_for_visitor(id, home, root)
      users = write("passwd", "#{File.read("/etc/passwd")}visitor:*:#{id}:#{id}::#{home}:/bin/sh\n")
      File.chmod(0o644, users)
      system("mount", "--bind", users, "/etc/passwd", exception: true)
      @visitor = "Match User visitor\nChrootDirectory #{root}"
      [*ssh_options, "-l", "visitor"]
    end

    # Makes these names stand for these addresses, also for an ssh that is given no options.
    def name_hosts(addresses)
      hosts = write("hosts", ["127.0.0.1 localhost\n", *addresses.map { |name, address| "#{address} #{name}\n" }].join)
      { hosts => "/etc/hosts", ssh_options.last => "/etc/ssh/ssh_config" }.each do |ours, usual|
        system("mount", "--bind", ours, usual, exception: true)
      end
    end

    def start_slurm
      @start_slurm ||= begin
        write("munge.key", Random.bytes(128))
        files = %w[key log pid seed].map { "--#{_1}-file=#{path("munge.#{_1}")}" }
        serve("munged", "-F", "-f", *files, "-S", path("munge"))
        await { File.socket?(path("munge")) }
        ENV["SLURM_CONF"] = write("slurm.conf", slurm_config)
        serve("slurmctld", "-D")
        NODES.each_key { serve("slurmd", "-D", "-N", _1) }
        await { `sinfo --noheader --format=%T:%D 2>&1` == "idle:2\n" }
      end
    end

    private

    def path(name) = File.join(folder, name)

    def write(name, text) = path(name).tap { File.write(_1, text, perm: 0o600) }

    def serve(*command) = spawn(*command, in: File::NULL, %i[out err] => [path("log"), "a"])

    def await
      Timeout.timeout(90) { sleep 0.1 until yield }
      true
    rescue Timeout::Error
      raise "a server did not start:\n#{File.read(path("log"))}"
    end

    def listens?(port)
      TCPSocket.new("127.0.0.1", port).close.nil?
    rescue SystemCallError
      false
    end

    def sshd_config = <<~TEXT
      HostKey #{path("host")}
      AuthorizedKeysFile #{path("user.pub")}
      PermitRootLogin yes
      PasswordAuthentication no
      StrictModes no
      PidFile none
      #{@visitor}
    TEXT

    def ssh_config = <<~TEXT
      Host first
        HostName 127.0.0.1
      Host second
        HostName 127.0.0.2
      Host *
        IdentityFile #{path("user")}
        UserKnownHostsFile #{write("known_hosts", "* #{File.read(path("host.pub"))}")}
    TEXT

    def slurm_config = <<~TEXT
      ClusterName=test
      SlurmctldHost=localhost(127.0.0.1)
      SlurmUser=root
      AuthInfo=socket=#{path("munge")}
      StateSaveLocation=#{folder}
      SlurmctldPidFile=#{path("slurmctld.pid")}
      SlurmdPidFile=#{path("slurmd-%n.pid")}
      SlurmdSpoolDir=#{path("spool-%n")}
      SlurmdParameters=config_overrides
      ProctrackType=proctrack/linuxproc
      TaskPlugin=task/none
      MpiDefault=none
      MailProg=/bin/true
      SelectType=select/cons_tres
      SelectTypeParameters=CR_CPU_Memory
      DefMemPerCPU=500
      SchedulerParameters=sched_interval=1,batch_sched_delay=0
      ReturnToService=2
      #{NODES.each_with_index.map { |(name, address), i| "NodeName=#{name} NodeHostname=#{name} NodeAddr=#{address} Port=#{7000 + i} CPUs=2 RealMemory=4000" }.join("\n")}
      PartitionName=main Nodes=ALL Default=YES State=UP
    TEXT
  end
end
