# frozen_string_literal: true

require "fileutils"
require "open3"
require "shellwords"
require "tmpdir"
require_relative "address"
require_relative "connector"
require_relative "daemon"
require_relative "launch/child"

module ParaRuby
  # Workers that this process has started, and the commands that keep them alive. A subclass says how to start them.
  class Launch
    WORKER_OPTIONS = %i[threads memory gpus gpu_memory data_dir allow_raw_kernels listen metrics].freeze
    STOP_SECONDS = 5

    # The key file's path, or nil for insecure workers. Unless the user names one, it is new and lasts until `stop`.
    attr_reader :key

    def initialize(key: nil, insecure: false, timeout: 60, **worker_options)
      check(worker_options, timeout)
      @key = Connector.new(key:, insecure:).key
      @key&.then { |path| Native.check_key(path) }
      @insecure = insecure
      @timeout = timeout
      @worker_options = worker_options.compact
      @children = []
      @owner = Process.pid
    end

    # The workers' addresses, once all are ready. If any fails, none is left.
    def start
      # This runs after the last `at_exit` handler, any of which may still need an array.
      ObjectSpace.define_finalizer(Launch, ->(_id) { stop })
      @key ||= new_key unless @insecure
      @deadline = @timeout&.then { |seconds| Child.now + seconds }
      addresses = start_workers
    ensure
      stop unless addresses
    end

    # A forked child leaves its parent's workers alone.
    def stop
      return unless Process.pid == @owner

      @key_folder&.then { |folder| FileUtils.rm_rf(folder) }
      children = @children.shift(@children.size)
      children.each(&:release)
      %i[TERM KILL].each do |signal|
        deadline = Child.now + STOP_SECONDS
        children.reject { |child| child.ended_by?(deadline) }.each { |child| child.signal(signal) }
      end
      children.each(&:close)
    end

    private

    def check(worker_options, timeout)
      unknown = (worker_options.keys - WORKER_OPTIONS).first
      raise ArgumentError, "unknown option #{unknown}:; a worker's are #{WORKER_OPTIONS.join(", ")}" if unknown
      return if timeout.nil? || (timeout.is_a?(Numeric) && timeout.positive?)

      raise ArgumentError, "timeout: must be a positive number of seconds or nil, not #{timeout.inspect}"
    end

    def positive(count, what)
      return count if count.is_a?(Integer) && count.positive?

      raise ArgumentError, "#{what} must be a positive Integer, not #{count.inspect}"
    end

    def words(command) = command.is_a?(String) ? command.shellsplit : command.map(&:to_s)

    # Whoever runs a host can read what its worker is given, and that must open no other worker.
    def new_key
      path = File.join(@key_folder = Dir.mktmpdir("pararuby-launch"), "cluster.pem")
      _, complaint, status = Open3.capture3([DAEMON, "pararuby-worker"], "keygen", path)
      status.success? ? path : raise(AuthenticationError, complaint.chomp)
    end

    # A worker's command line. `defaults` give way to the user's options.
    def worker_flags(**defaults)
      ["--tethered", @key ? "--key=-" : "--insecure", *flags(defaults.merge(@worker_options))]
    end

    def flags(options)
      options.filter_map do |name, value|
        flag = "--#{name.to_s.tr("_", "-")}"
        next (flag if value) if [true, false, nil].include?(value)

        list = Array(value)
        "#{flag}=#{list.empty? ? "none" : list.join(",")}"
      end
    end

    # The key goes through the command's standard input, so no host needs a copy of it.
    def spawn_child(name, command, environment = {})
      child = Child.new(name, command, environment)
      @children << child
      @key&.then { |path| child.write("#{File.binread(path)}\0") }
      child
    end

    # The next line of the child's output that matches.
    def await(child, pattern)
      child.read(pattern, @deadline) ||
        raise(ConnectionError, "#{child.name} was not ready after #{@timeout} s#{child.last_words}")
    end

    def join(host, port) = Address.new(host, port.to_i).to_s
  end
end

require_relative "launch/local"
require_relative "launch/slurm"
require_relative "launch/ssh"
