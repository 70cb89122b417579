# frozen_string_literal: true

require_relative "daemon"

# Several one-thread daemons with one key.
class Daemons
  include Enumerable

  def self.run(...)
    daemons = new(...)
    yield daemons
  ensure
    daemons&.stop
  end

  # Three for all the tests of a process that leave them in good health.
  def self.shared
    @shared ||= new(3).tap do |daemons|
      owner = Process.pid
      Minitest.after_run { daemons.stop if Process.pid == owner }
    end
  end

  def self.share_evenly(cluster) = ParaRuby.const_get(:Native)::Testing.share_evenly(cluster.send(:worker_set))

  def initialize(count, *flags, **options)
    @flags = ["--threads", "1", *flags]
    @options = options
    @all = []
    count.times { start }
  rescue StandardError
    stop
    raise
  end

  def start(*flags, **options) = Daemon.new(*@flags, *flags, key:, **@options, **options).tap { @all << _1 }

  def each(&) = @all.each(&)

  def [](index) = @all.fetch(index)

  def key = @all.first&.key

  def addresses = map(&:address)

  def connect(to = addresses, &) = ParaRuby.connect(to, key:, insecure: key.nil?, &)

  # Every pass goes to all the workers, however short it is and however fast they are.
  def connect_evenly(to = addresses)
    connect(to) do |cluster|
      Daemons.share_evenly(cluster)
      yield cluster
    end
  end

  def stop = @all.reverse_each(&:stop)
end
