# frozen_string_literal: true

require_relative "../remote/remote_test_case"
require_relative "../support/daemons"
require "json"

# The base of the tests that spread work over several daemons.
class ClusterTestCase < RemoteTestCase
  # Enough for every worker to get a share of even the lightest pass, the first time that a connection runs it. Later
  # shares follow measured speed, so a test that counts on them uses `connect_evenly`.
  SIZE = 3_000_000
  CHECKPOINTED = 50_000
  PRIME = 1_000_003
  # One for each kind of pass that makes an array.
  OPERATIONS = {
    map: ->(array) { array.map { _1 + 1 } },
    scan: ->(array) { array.scan { |a, b| (a + b) % PRIME } },
    select: ->(array) { array.select(&:odd?) },
    sort: :sort.to_proc,
    count: :bincount.to_proc,
    table: ->(array) { array.map { |x| array[x] } }
  }.freeze

  private

  def shared = Daemons.shared

  def numbers(size = SIZE) = ParaRuby.range(size).map { |i| (i * 7919) % PRIME }

  # It depends on the order of the elements.
  def digest(array) = array.flatten.map_with_index { |x, i| (x * ((i % 1021) + 1)) % PRIME }.sum

  def smooth(array) = array.stencil(boundary: :wrap) { |g| (g[-1] + (2 * g[0]) + (3 * g[1])) % PRIME }

  def smoothed(array, steps)
    steps.times.inject(array) do |current, step|
      yield step if block_given?
      smooth(current).compute
    end
  end

  # Its lineage ends at a checkpoint, which is too large to go to the client.
  def checkpointed = 130.times.inject(numbers(CHECKPOINTED)) { |last, _| (last + 1).compute }

  def checkpointed_digest = locally { digest(numbers(CHECKPOINTED) + 130) }

  # Each element takes `turns` steps.
  def costly(size, turns)
    ParaRuby.tabulate(size) do |i|
      turns.times { i = ((i * 48_271) + 1) % 2_147_483_647 }
      i
    end
  end

  # Runs the block with one daemon frozen, so that work which is shared with it cannot end. It thaws when `action`,
  # which runs meanwhile, returns.
  def held_up_by(daemon, action)
    daemon.signal(:STOP)
    onlooker = Thread.new do
      action.call
    ensure
      daemon.signal(:CONT)
    end
    yield.tap { onlooker.join }
  ensure
    onlooker&.kill&.join
  end

  # An action that waits until the daemon has finished that many more tasks, and then runs the block.
  def after_tasks(daemon, count)
    before = daemon.status.fetch(:finished_tasks)
    lambda do
      eventually { daemon.status.fetch(:finished_tasks) >= before + count }
      yield
    end
  end

  def tasks(&)
    ParaRuby.profile(&).save(trace = File.join(folder, "trace.json"))
    JSON.parse(File.read(trace)).fetch("traceEvents").count { _1.values_at("ph", "name") == %w[X kernel] }
  end

  def environment = { "PARARUBY_WORKERS" => shared.addresses.join(","), "PARARUBY_KEY" => shared.key }

  def locally(&) = internal(:Settings).with({ worker: nil }, &)
end
