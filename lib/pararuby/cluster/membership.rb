# frozen_string_literal: true

require_relative "address"
require_relative "../periodic"

module ParaRuby
  # Who is in a cluster. While the script is idle too, it moves data off the workers that are shutting down, and follows
  # each name to its new addresses.
  class Membership
    # A draining worker waits 25 s.
    TENDING_SECONDS = 0.25
    LOOKUP_SECONDS = 5

    attr_reader :worker_set

    def initialize(connector)
      @connector = connector
      @worker_set = Native::Worker.none
      @hosts = {} # what each address that was given last stood for
      @removed = []
      @draining = []
    end

    def add(addresses)
      found = addresses.to_h { |address| [address.to_s, address.hosts.map(&:to_s)] }
      @connector.connect_all(strangers(found.values.flatten)).each { |worker| worker_set.add(worker) }
      @hosts = @hosts.merge(found) { |_, before, now| before | now }
      @removed -= found.values.flatten
      start(addresses)
    end

    def remove(addresses)
      leaving = addresses.flat_map { |address| members_at(address) }
      unless evict(leaving)
        raise OutOfMemory, "cannot remove #{leaving.join(", ")}: arrays that cannot be made again would be lost, and " \
                           "neither this process nor another worker has room for them; add a worker, or free them"
      end
      @hosts = @hosts.except(*addresses.map(&:to_s))
      @removed |= leaving
    end

    # So that no garbage is moved.
    def collect_garbage = (GC.start if Native::Worker.any_needed?)

    def stop_following = @follower&.stop

    def close
      stop_following
      @tender&.stop
      worker_set.close
    end

    private

    def start(addresses)
      @tender ||= Periodic.new(TENDING_SECONDS) { tend }
      @follower ||= Periodic.new(LOOKUP_SECONDS) { follow_names } if addresses.any?(&:name?)
    end

    def strangers(hosts) = Address.list(hosts - worker_set.addresses)

    def members_at(address)
      members = worker_set.addresses
      return [address.to_s] if members.include?(address.to_s)

      found = @hosts.fetch(address.to_s) { address.hosts.map(&:to_s) } & members
      found.empty? ? raise(ArgumentError, "not in the cluster: #{address}") : found
    end

    def evict(members)
      collect_garbage
      worker_set.remove(members)
    end

    def tend
      draining = worker_set.draining
      news = draining - @draining
      collect_garbage if news.any?
      unless worker_set.tend || news.empty?
        warn "ParaRuby: #{draining.join(", ")} will shut down, and neither this process nor another worker has room " \
             "for the arrays there that cannot be made again; add a worker now, or they will be lost"
      end
      @draining = draining
    end

    def follow_names = Address.list(@hosts.keys).select(&:name?).each { |name| follow(name.to_s, name.numbers) }

    # A lookup that fails changes nothing, and a name for one host is looked up whenever that host is called anew.
    def follow(name, numbers)
      known = @hosts[name]
      wanted = numbers.map(&:to_s)
      return if known.nil? || wanted.empty? || known == wanted || (known == [name] && wanted.one?)

      welcome(wanted)
      gone = (known - wanted - @hosts.except(name).values.flatten) & worker_set.addresses
      @hosts = @hosts.merge(name => wanted + replace(gone, wanted))
    end

    # Gives those that have to stay for now. One that leaves may be the same daemon as one that is wanted.
    def replace(gone, wanted)
      return gone unless gone.any? && worker_set.staying.intersect?(wanted) && evict(gone)

      welcome(wanted)
      []
    end

    def welcome(hosts) = @connector.call_each(strangers(hosts - @removed)).each { |worker| worker_set.add(worker) }
  end
  private_constant :Membership
end
