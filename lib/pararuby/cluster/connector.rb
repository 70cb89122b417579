# frozen_string_literal: true

module ParaRuby
  # Reaches workers with one key, or with none.
  class Connector
    # The key file's full path, or nil for the default or for none.
    attr_reader :key

    def initialize(key: nil, insecure: false)
      unless [true, false, nil].include?(insecure)
        raise ArgumentError, "insecure: must be true or false, not #{insecure.inspect}"
      end
      raise ArgumentError, "give key: or insecure: true, not both" if key && insecure
      raise ArgumentError, "key: must name a file, but it is empty" if key && File.path(key).empty?

      @key = key ? File.expand_path(key) : nil
      @insecure = insecure ? true : false
    end

    # A Native::Worker that has yet to be called.
    def connect(address) = Native.connect(address.host, address.port, @key, @insecure)

    # What the daemon says of itself. Asking does not make this process its client.
    def status_of(address) = Native.inspect_daemon(address.host, address.port, @key, @insecure)

    # A Native::Worker for each address. A host that is down must not stop a job, so it is enough that one answers; the
    # others are used when they do. A wrong key is a mistake, and is always raised.
    def connect_all(addresses)
      workers = addresses.map { |address| connect(address) }
      failures = call_all(workers)
      raise_any(failures, workers.size)
      failures.each { |failure| warn "ParaRuby: #{failure.message}; it will be used when it answers" }
      connected = workers
    ensure
      workers&.each(&:close) unless connected
    end

    # The same, but it says nothing of those that fail.
    def call_each(addresses) = addresses.map { |address| connect(address) }.tap { |workers| call_all(workers) }

    private

    def call_all(workers)
      threads = workers.map { |worker| Thread.new { failure_of(worker) } }
      threads.filter_map(&:value)
    ensure
      threads&.each(&:kill)&.each(&:join)
    end

    def failure_of(worker)
      Native.memory_used_by(worker)
      nil
    rescue Error => e
      e
    end

    def raise_any(failures, count)
      mistake = failures.find { |failure| !failure.instance_of?(ConnectionError) }
      raise mistake if mistake
      return if failures.empty? || failures.size < count
      raise failures.fetch(0) if count == 1

      raise ConnectionError, ["none of the #{count} workers can be used", *failures.map(&:message)].join("\n  ")
    end
  end
  private_constant :Connector
end
