# frozen_string_literal: true

require "json"
require "tempfile"

module GpuCheck
  # A step that did not pass. `verdict` is the word for it in the report.
  class Setback < StandardError
    attr_reader :verdict

    def initialize(verdict, message)
      super(message)
      @verdict = verdict
    end
  end

  # Runs programs until a deadline, and ends any that outlasts that or its own time limit.
  class Shell
    LINES_SHOWN = 60

    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def initialize(environment, deadline, limit = Float::INFINITY)
      @limit = limit
      @environment = environment
      @deadline = deadline
    end

    # Gives what the program printed, or raises Setback. That goes to a file, since a grandchild could hold a pipe open.
    def run(*command, environment: {})
      raise Setback.new("NOT RUN", "the time for this part was used up") if Shell.now >= @deadline

      Tempfile.create("gpu-check") do |log|
        status = wait(start(@environment.merge(environment), command, log))
        output = File.read(log.path, encoding: Encoding::UTF_8).scrub
        next output if status&.success?

        ending = status ? status.to_s.sub(/\Apid \d+ /, "") : "out of time"
        raise Setback.new("FAILED", "#{ending}\n#{output.lines.last(LINES_SHOWN).join}")
      end
    end

    # Runs a program on the first card. Its figures are a line of JSON among whatever warnings it prints.
    def figures(*command, environment: {})
      first_card = ENV.fetch("CUDA_VISIBLE_DEVICES", "0")[/[^,]*/]
      output = run(*command.map(&:to_s), environment: { "CUDA_VISIBLE_DEVICES" => first_card, **environment })
      JSON.parse(output.lines.grep(/\A\{"/).last.to_s, symbolize_names: true)
    rescue JSON::ParserError
      raise Setback.new("FAILED", "it printed no figures, or some that are not finite:\n#{output[0, 500]}")
    end

    private

    def start(environment, command, log)
      spawn(environment, [command.first] * 2, *command.drop(1), in: File::NULL, %i[out err] => log, pgroup: true)
    rescue SystemCallError => e
      raise Setback.new("NOT RUN", "cannot start #{command.first}: #{e.message}")
    end

    def wait(pid)
      waiter = Process.detach(pid)
      waiter.join((@deadline - Shell.now).clamp(0, @limit))&.value
    ensure
      stop(pid) if waiter&.alive?
    end

    def stop(pid)
      Process.kill(:KILL, -pid)
    rescue Errno::ESRCH
      nil # It has just ended.
    end
  end
end
