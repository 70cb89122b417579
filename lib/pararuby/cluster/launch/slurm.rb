# frozen_string_literal: true

module ParaRuby
  class Launch
    # A worker on each of some Slurm nodes, as one step of the allocation that this process is in, or else of a new
    # one. Like any program under Slurm, the worker is read from a file system that nodes share.
    class Slurm < Launch
      # Losing a node or a worker must not end the others.
      JOB = { job_name: "pararuby", ntasks_per_node: 1, no_kill: true }.freeze
      # The step shares the allocation with whatever else runs in it, such as this process.
      STEP = JOB.merge(overlap: true, cpu_bind: "none", kill_on_bad_exit: 0, wait: 0, input: "all", label: true).freeze
      # srun goes on when one of its tasks fails, so the task has to say so.
      ANNOUNCE = 'echo "node $SLURMD_NODENAME"; "$@" || { sleep 1; echo failed; }'
      REPORT = /\A *(?<task>\d+): (?:node (?<node>\S+)|listening on \S+:(?<port>\d+)|(?<failed>failed))\z/
      # Under Slurm, `gpus:` asks for GPUs, and a worker uses all that it is given.
      OWN_OPTIONS = (%i[key insecure timeout] + WORKER_OPTIONS - [:gpus]).freeze
      # The step has one task on a node, which takes all that the job has there. srun would read these as its size.
      TASK_SIZE = /\AS(LURM|RUN)_(\w+_PER_TASK|NTASKS_PER_\w+|EXACT)\z/
      SIZE = /\A\s*(?<number>\d*\.?\d+)\s*(?<unit>[kmgt]?)i?b?\s*\z/i

      def initialize(nodes: nil, command: nil, **options)
        @inside = ENV.key?("SLURM_JOB_ID")
        @nodes = positive(nodes || (@inside ? ENV.fetch("SLURM_JOB_NUM_NODES", "1").to_i : 1), "nodes:")
        @command = command ? words(command) : [DAEMON]
        @slurm_options = options.except(*OWN_OPTIONS)
        super(timeout: nil, **options.slice(*OWN_OPTIONS))
      end

      private

      def start_workers
        child = spawn_step
        nodes, ports = {}, {} # : [Hash[String?, String?], Hash[String?, String?]]
        while ports.size < @nodes
          line = await(child, REPORT)
          raise ConnectionError, "the worker on #{nodes[line[:task]]} did not start#{child.last_words}" if line[:failed]

          line[:node] ? nodes[line[:task]] = line[:node] : ports[line[:task]] = line[:port]
        end
        ports.map { |task, port| join(address_of(nodes.fetch(task).to_s), port) }.sort
      end

      def spawn_step
        command = [*srun, "sh", "-c", ANNOUNCE, "sh", *@command, *worker_flags(listen: "0.0.0.0:0")]
        spawn_child("Slurm", command, ENV.keys.grep(TASK_SIZE).to_h { |name| [name, nil] })
      end

      # A job takes whole nodes unless it is told how much to take. That needs salloc, since srun's own --exclusive
      # would hold each task to one core.
      def srun
        size = { nodes: @nodes, ntasks: @nodes }
        return ["srun", *flags(STEP.merge(@slurm_options, size))] if @inside

        exclusive = @slurm_options.fetch(:exclusive) { !asks_for?(:cpus_per_task, :cpus_per_gpu) }
        mem = (memory_of_node(exclusive == true) unless asks_for?(:mem_per_cpu, :mem_per_gpu))
        ["salloc", *flags(JOB.merge({ exclusive:, mem: }, @slurm_options, size)), "srun", *flags(STEP.merge(size))]
      end

      def asks_for?(*options) = @slurm_options.keys.intersect?(options)

      # In MiB. To Slurm 0 is all of it, which --exclusive alone does not give. A worker needs room beyond its arrays.
      def memory_of_node(whole)
        return 0 if whole
        return unless (size = SIZE.match(@worker_options[:memory].to_s))

        mebibytes = size[:number].to_f * (1024.0**(["", "k", "m", "g", "t"].index(size[:unit].to_s.downcase).to_i - 2))
        (mebibytes + [mebibytes / 7, 1024].max).ceil
      end

      def address_of(node)
        description, = Open3.capture3("scontrol", "show", "node", node)
        description[/\bNodeAddr=(\S+)/, 1] || node
      rescue SystemCallError
        node
      end
    end
  end
end
