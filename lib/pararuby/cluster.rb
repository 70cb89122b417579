# frozen_string_literal: true

require_relative "address"
require_relative "connector"

module ParaRuby
  # The workers that `ParaRuby.connect` put in force for the whole process. It holds at most one.
  class Cluster
    @environment_lock = Mutex.new

    class << self
      private

      def connect(texts, key: nil, insecure: false, &block)
        connector = Connector.new(key:, insecure:)
        addresses = texts.empty? ? Address.from_environment : Address.list(texts)
        worker = connector.connect(only(addresses))
        block ? use_for_block(worker, &block) : make_current(new(connector, worker))
      end

      def disconnect
        @current&.close
        # This also keeps PARARUBY_WORKERS from connecting again.
        Settings.configure({ worker: nil })
      end

      def connect_from_environment
        @environment_lock.synchronize { @current || connect([]) }
      end

      def current?(cluster) = @current.equal?(cluster)

      def only(addresses)
        raise ArgumentError, "no worker's address was given, as an argument or in PARARUBY_WORKERS" if addresses.empty?
        return addresses.fetch(0) if addresses.size == 1

        raise ArgumentError, "this version of ParaRuby uses one worker at a time, " \
                             "but was given #{addresses.size}: #{addresses.join(", ")}"
      end

      def use_for_block(worker)
        Settings.with({ worker: }) do
          value = yield
          bring_home(value)
          value
        end
      ensure
        worker.close
      end

      def bring_home(value)
        case value
        when NDArray then Native.bring_home(value, Settings.context)
        end
      end

      def make_current(cluster)
        previous = @current
        @current = cluster
        previous&.close
        cluster
      end
    end
    private_class_method :new

    def initialize(connector, worker)
      @connector = connector
      @closed = false
      use(worker)
    end

    # The workers' addresses, as HOST:PORT.
    def workers = @workers.dup

    # Connects to more workers, with the cluster's key. One that is already a member is left as it is.
    def add(*addresses)
      raise ConnectionError, "the cluster is closed" if @closed

      wanted = Address.list([*workers, *addresses])
      use(@connector.connect(Cluster.__send__(:only, wanted))) unless wanted.map(&:to_s) == workers
      self
    end

    # Gives up those workers and the arrays on them. With none left, work raises ConnectionError.
    def remove(*addresses)
      leaving = Address.list(addresses).map(&:to_s)
      strangers = leaving - workers
      raise ArgumentError, "not in the cluster: #{strangers.join(", ")}" unless strangers.empty?

      give_up_worker unless leaving.empty?
      self
    end

    # Gives up every worker. Work then runs in this process again.
    def close
      return if @closed

      @closed = true
      Settings.configure({ worker: nil }) if Cluster.__send__(:current?, self)
      give_up_worker
      nil
    end

    def inspect = "#<#{self.class} #{@closed ? "closed" : workers.inspect}>"

    private

    def use(worker)
      @worker = worker
      @workers = [worker.address.to_s.freeze]
      Settings.configure({ worker: })
    end

    def give_up_worker
      @workers = []
      @worker.close
    end
  end
end
