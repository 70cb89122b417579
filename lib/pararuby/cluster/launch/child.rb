# frozen_string_literal: true

require "io/wait"
require "tempfile"

module ParaRuby
  class Launch
    # A command that runs tethered workers. It has a process group of its own, so that Ctrl-C stops a job and not them.
    class Child
      # If this process is killed, that ends a command that is not yet reading its input, such as srun in a queue.
      # Under load, salloc can spin for ever on its SIGTERM.
      WATCHDOG = ["sh", "-c", "read -r line && kill -TERM 0; trap '' TERM; kill -TERM 0; sleep 10; kill -KILL 0"].freeze
      LAST_LINES = 8
      TICK = 0.02

      def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      attr_reader :name

      def initialize(name, command, environment)
        @name = name
        @unread = +""
        @log = Tempfile.create("pararuby", mode: File::APPEND).tap { |file| File.unlink(file.path) }
        @output, output = IO.pipe
        @pid, @input = spawn_reader(command, environment, out: output, err: @log, pgroup: true)
        @watchdog, @lifeline = spawn_reader(WATCHDOG, {}, out: File::NULL, err: File::NULL, pgroup: @pid)
      rescue SystemCallError => e
        [@log, @output].each { |io| io&.close }
        raise ConnectionError, "cannot start #{name}: #{e.message}"
      ensure
        output&.close
      end

      def write(text)
        @input.write_nonblock(text, exception: false)
      rescue Errno::EPIPE
        nil # `read` will say why
      end

      # The match of the next line that has one, or nil at the deadline.
      def read(pattern, deadline)
        loop do
          line = @unread.slice!(/\A.*\n/) || (next if fill(deadline)) || return
          match = pattern.match(line.scrub.chomp)
          return match if match
        end
      end

      def last_words
        return "" if (size = @log.size).zero?

        lines = @log.pread(4096, [size - 4096, 0].max).force_encoding("UTF-8").scrub.lines
        ":\n#{lines.last(LAST_LINES).map { |line| "  #{line.chomp}" }.join("\n")}"
      end

      def release
        write("\n")
        @input.close
      end

      def ended_by?(deadline)
        sleep TICK until (ended = reaped?(Process::WNOHANG)) || Child.now > deadline
        ended
      end

      # The watchdog keeps the group alive, so its number cannot have been given to another.
      def signal(name)
        Process.kill(name, -@pid)
      rescue Errno::ESRCH
        nil
      end

      # Ends whatever is left in the group.
      def close
        @lifeline.write("\n")
      rescue Errno::EPIPE
        nil
      ensure
        reaped?(0)
        wait_for(@watchdog, 0)
        [@lifeline, @output, @log].each(&:close)
      end

      private

      def spawn_reader(command, environment, **options)
        reader, writer = IO.pipe
        program = command.fetch(0)
        pid = Process.spawn(environment, [program, File.basename(program)], *command.drop(1), in: reader, **options)
        [pid, writer] # : [Integer, IO]
      rescue SystemCallError
        writer&.close
        raise
      ensure
        reader&.close
      end

      def fill(deadline)
        return false unless @output.wait_readable(deadline && [deadline - Child.now, 0].max)

        @unread << @output.readpartial(4096).b
      rescue EOFError
        ended_by?(Child.now + 1)
        raise ConnectionError, "#{name} ended before it was ready#{last_words}", cause: nil
      end

      def reaped?(flags) = (@reaped ||= wait_for(@pid, flags))

      # The user's own `Process.wait` may have got there first.
      def wait_for(pid, flags)
        !Process.wait(pid, flags).nil?
      rescue Errno::ECHILD
        true
      end
    end
  end
end
