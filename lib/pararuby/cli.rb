# frozen_string_literal: true

require "optparse"
require_relative "../pararuby"
require_relative "cluster/address"
require_relative "cluster/connector"
require_relative "cluster/daemon"
require_relative "cli/doctor"

module ParaRuby
  # The `pararuby` command.
  class CLI
    USAGE = <<~TEXT
      Usage: pararuby COMMAND [OPTIONS]

        worker [--listen HOST:PORT] [--key FILE | --insecure] [--threads N] [--memory SIZE]
               [--gpus LIST] [--gpu-memory SIZE] [--data-dir DIR] [--allow-raw-kernels]
               [--metrics HOST:PORT] [--tethered]
            Run kernels for clients across the network.
        keygen [FILE]
            Make a cluster's key. An existing one is never replaced.
        status [--key FILE | --insecure] [ADDRESS...]
            Show each worker's version, devices, memory, clients and tasks. Exits with 1 unless all are ready.
        doctor [--key FILE | --insecure] [ADDRESS...]
            Try the compiler, the cache, OpenBLAS, CUDA, the key and workers, and say how to mend what fails.

      `pararuby COMMAND --help` describes a command, and `pararuby --version` prints the version.
    TEXT
    UNITS = %w[B KiB MiB GiB TiB].freeze
    FAILED = 1
    MISUSED = 2

    # Gives the exit status, unless the daemon takes over the process.
    def run(words)
      # A script that was saved on Windows ends each line with a carriage return.
      arguments = (words - ["\r"]).map { |word| word.delete_suffix("\r") }
      command = arguments.first
      rest = arguments.drop(1)
      case command
      when "worker" then become_daemon(rest)
      when "keygen" then become_daemon(arguments)
      when "status" then status(rest)
      when "doctor" then doctor(rest)
      when "--version", "-v" then say("pararuby #{VERSION}")
      when "--help", "-h", "help" then say(USAGE)
      else complain("#{command ? "unknown command #{command.inspect}" : "no command given"}\n\n#{USAGE}", MISUSED)
      end
    rescue OptionParser::ParseError, ArgumentError => e
      complain(e.message, MISUSED)
    rescue LoadError, SystemCallError => e
      complain(e.message, FAILED)
    end

    private

    def say(text)
      puts text
      0
    end

    def complain(message, status)
      $stderr.puts "pararuby: #{message}" # rubocop:disable Style/StderrPuts -- `warn` can be switched off
      status
    end

    def become_daemon(arguments)
      # The pair keeps a path with a space in it from a shell. Ruby's signatures lack that form.
      return Kernel.exec([DAEMON, "pararuby-worker"], *arguments) if File.exist?(DAEMON) # steep:ignore

      complain("#{DAEMON} is missing. Reinstall the gem, or run bin/setup in a checkout.", FAILED)
    end

    def status(arguments)
      addresses, key, insecure = parse("status", arguments, "or else 127.0.0.1:#{Address::DEFAULT_PORT}")
      addresses = Address.list(["127.0.0.1"]) if addresses.empty?
      connector = Connector.new(key:, insecure:)
      # At once, so that several silent workers take no longer than one.
      reports = addresses.map { |address| Thread.new { report(connector, address) } }.map(&:value)
      puts reports.map(&:first)
      reports.all?(&:last) ? 0 : FAILED
    end

    def doctor(arguments)
      addresses, key, insecure = parse("doctor", arguments, "if it is set")
      healthy = true # : bool
      Doctor.new(addresses, key:, insecure:).each_finding do |finding|
        puts finding
        healthy = false if finding.failed?
      end
      healthy ? 0 : FAILED
    end

    def parse(command, arguments, otherwise)
      key = nil # : String?
      insecure = false # : bool
      parser = OptionParser.new("Usage: pararuby #{command} [OPTIONS] [ADDRESS...]\n" \
                                "Without an address: PARARUBY_WORKERS, #{otherwise}.")
      parser.version = VERSION
      parser.on("--key FILE", "The cluster's key") { |file| key = file.strip }
      parser.on("--insecure", "For workers that run with --insecure") { insecure = true }
      texts = parser.parse(arguments)
      addresses = texts.empty? ? Address.from_environment : Address.list(texts)
      [addresses.flat_map(&:hosts).uniq(&:to_s), key, insecure]
    end

    def report(connector, address)
      Thread.current.report_on_exception = false
      status = connector.status_of(address)
      trouble = status[:mismatch] ? "not ready\n  #{status[:mismatch]}" : ("draining" if status[:draining])
      [["#{address}: #{trouble || "ready"}", *details(status)].join("\n  "), trouble.nil?]
    rescue Error => e
      ["#{address}: not ready\n  #{e.message}", false]
    end

    def details(status)
      ["version: #{status[:version]}",
       *status[:devices].map { |device| device_line(device) },
       "memory: #{amount(status[:memory_used])} of #{amount(status[:memory_limit])} in use",
       "clients: #{status[:clients]}",
       "tasks: #{status[:running_tasks]} running, #{status[:finished_tasks]} finished"]
    end

    def device_line(device)
      kind, name, threads, memory = device
      return "gpu: #{name}, #{amount(memory)}" if kind == :gpu

      "cpu: #{name}, #{threads} #{threads == 1 ? "thread" : "threads"}"
    end

    def amount(bytes)
      power = ((bytes.bit_length - 1) / 10).clamp(0, UNITS.size - 1)
      "#{format("%.1f", bytes.fdiv(1 << (10 * power))).delete_suffix(".0")} #{UNITS.fetch(power)}"
    end
  end
  private_constant :CLI
end
