# frozen_string_literal: true

require_relative "cluster/address"
require_relative "cluster/connector"
require_relative "cluster/launchers"
require_relative "cluster/membership"

module ParaRuby
  # The workers that `ParaRuby.connect` put in force, for the whole process or for a block.
  class Cluster
    # How often a cluster that has closed asks whether it still needs its workers.
    RELEASE_SECONDS = 1
    private_constant :RELEASE_SECONDS

    @environment_lock = Mutex.new

    class << self
      private

      # `on_release` is called if connecting fails, or once the cluster has closed and has no more need of its workers.
      def connect(texts, key: nil, insecure: false, on_release: nil, &block)
        connector = Connector.new(key:, insecure:)
        addresses = texts.empty? ? Address.from_environment : Address.list(texts)
        raise ArgumentError, "no worker's address was given, as an argument or in PARARUBY_WORKERS" if addresses.empty?

        cluster = new(connector, on_release).add(addresses.map(&:to_s))
        block ? use_for_block(cluster, &block) : make_current(cluster)
      ensure
        on_release&.call unless cluster
      end

      def disconnect
        @current&.close
        # This also keeps PARARUBY_WORKERS from connecting again.
        Settings.configure({ worker: nil })
      end

      def connect_from_environment
        @environment_lock.synchronize { @current || connect([]) }
      end

      # For `worker:`. Empty stands for any.
      def address_of(worker)
        return "" if worker == true

        addresses = Address.list([worker])
        raise ArgumentError, "worker: must be true or one address, not #{worker.inspect}" unless addresses.size == 1

        addresses.fetch(0).to_s
      end

      def current?(cluster) = @current.equal?(cluster)

      def use_for_block(cluster)
        Settings.with({ worker: cluster.__send__(:worker_set) }) do
          value = yield cluster # : untyped
          Native.bring_home(value, Settings.context) if value in NDArray
          value
        end
      rescue SystemExit, SignalException
        # The process is likely to end, and should not have to wait for its arrays first.
        cluster.__send__(:close_in_background)
        raise
      ensure
        cluster.close
      end

      def make_current(cluster)
        previous = @current
        @current = cluster
        Settings.configure({ worker: cluster.__send__(:worker_set) })
        previous&.close
        cluster
      end
    end
    private_class_method :new

    def initialize(connector, on_release)
      @membership = Membership.new(connector)
      @on_release = on_release
      @closed = false
    end

    # The workers' addresses, as HOST:PORT, whether or not they answer at present.
    # @example
    #   ParaRuby.connect("node1") { |cluster| cluster.workers } # => ["node1:7117"]
    def workers = @closed ? [] : worker_set.addresses

    # Connects to more workers, with the cluster's key. One that is already a member is left as it is.
    # @example
    #   ParaRuby.connect("node1") { |cluster| cluster.add("node2").workers.size } # => 2
    def add(*addresses)
      raise ConnectionError, "the cluster is closed" if @closed

      @membership.add(Address.list(addresses))
      self
    end

    # Gives up those workers. What could not be computed again without them first moves to the others, or to this
    # process. If there is no room for it, they stay, and this raises OutOfMemory.
    # @example
    #   ParaRuby.connect("node1", "node2") { |cluster| cluster.remove("node2").workers.size } # => 1
    def remove(*addresses)
      raise ConnectionError, "the cluster is closed" if @closed

      @membership.remove(Address.list(addresses))
      self
    end

    # Gives up every worker. Work then runs in this process again, and what could not be computed again here is brought
    # home first. If there is no room for it, this warns, and the workers keep it for as long as it is needed.
    # @example
    #   cluster = ParaRuby.connect("node1")
    #   squares = ParaRuby.range(4).map { |i| i * i }.compute
    #   cluster.close
    #   squares.to_a # => [0, 1, 4, 9]
    def close
      withdraw do
        @membership.collect_garbage
        release
        next if @released

        warn "ParaRuby: this process has no room for arrays that cannot be made again, so the workers at " \
             "#{worker_set.addresses.join(", ")} stay in use until those arrays are freed or the process ends"
      end
    end

    # The workers' addresses, or that it is closed.
    # @example
    #   ParaRuby.connect("node1").tap(&:close).inspect # => "#<ParaRuby::Cluster closed>"
    def inspect = "#<#{self.class} #{@closed ? "closed" : workers.inspect}>"

    Strict.enforce(self)

    private

    def worker_set = @membership.worker_set

    def close_in_background = withdraw { release unless Native::Worker.any_needed? }

    # Whatever the block leaves undone goes on in the background. Once the main thread has ended, nothing is needed.
    def withdraw
      return if @closed || !Thread.main.alive?

      @closed = true
      begin
        Settings.configure({ worker: nil }) if Cluster.__send__(:current?, self)
        @membership.stop_following
        yield
        nil
      ensure
        release_later unless @released || !Thread.main.alive?
      end
    end

    def release_later
      turns = 0
      retrying = Periodic.new(RELEASE_SECONDS) do
        @membership.collect_garbage if (turns += 1) == 1
        release
        retrying.stop if @released
      end
    end

    def release
      return unless worker_set.evacuate

      @released = true
      @membership.close
      @on_release&.call
    end
  end
end
