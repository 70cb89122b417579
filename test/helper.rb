# frozen_string_literal: true

# Three variables change how the tests run:
#
#   TEST_BACKENDS  the back ends that behavioural tests run on, with commas between; by default, all but daemon and gpu
#   TEST_GPU       "real" runs GPU tests on this host's cards, and not on the test driver
#   TEST_GC        "stress" collects garbage at every allocation, and "compact" moves objects before every test
$LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
require "minitest/autorun"
require "open3"
require "rbconfig"
require "pararuby"

# The base of every test.
class ParaRubyTest < Minitest::Test
  LIB = File.expand_path("../lib", __dir__)

  # A private constant of the library.
  def self.internal(name) = ParaRuby.const_get(name)

  def internal(name) = ParaRuby.const_get(name)

  # Cuts each pass in the block into that many uneven tasks, which go round the workers.
  def self.pieces(count) = internal(:Native)::Testing.in_pieces(count)
  def in_pieces(pieces, &) = internal(:Settings).with({ policy: ParaRubyTest.pieces(pieces) }, &)

  # The elements that each worker computed in the block, on all its devices, by address.
  def worker_shares(&)
    busy = ParaRuby.profile(&).devices.select { _1.elements.positive? }
    busy.group_by(&:worker).transform_values { _1.sum(&:elements) }
  end

  # How long `inspect` works before it says "pending". On a busy machine the library's own limit would cut real work
  # short, so each test starts with a long one.
  def inspect_within(seconds)
    internal(:Inspection).send(:remove_const, :PATIENCE)
    internal(:Inspection).const_set(:PATIENCE, seconds.to_f)
  end

  def before_setup
    super
    inspect_within(60)
    case ENV.fetch("TEST_GC", nil)
    when "stress" then GC.stress = 0x01 # minor collections only, or no test would finish
    when "compact" then GC.verify_compaction_references(toward: :empty)
    end
  end

  def after_teardown
    GC.stress = false
    super
  end

  # Like assert_equal, but 1 is not 1.0, 0.0 is not -0.0, and NaN is NaN.
  def assert_identical(expected, actual, message = nil)
    assert_equal expected.inspect, actual.inspect, message
  end

  # Asserts that the block raises `error_class` with a message that has each of `patterns`.
  def assert_error(error_class, *patterns, &)
    error = assert_raises(error_class, &)
    patterns.each { |pattern| assert_match pattern, error.message }
    error
  end

  # What a script prints when a new Ruby runs it with the library loaded. It must succeed before `timeout` seconds.
  def run_ruby(script, env: {}, timeout: 120)
    Open3.popen2e(env, RbConfig.ruby, "-I", LIB, "-rpararuby", "-e", script, pgroup: true) do |input, output, child|
      input.close
      reader = Thread.new { output.read }
      Process.kill(:KILL, -child.pid) unless reader.join(timeout)
      assert_predicate child.value, :success?, reader.value
      reader.value
    end
  end
end

# A behavioural test is written once and runs on each back end:
#
#   class SumTest < ParaRubyTest
#     on_each_backend
module Backends
  # Each runs a block with its worker in force.
  ALL = {
    "embedded" => ->(&test) { test.call },
    "two_devices" => ->(&test) { in_three_pieces(worker: two_devices, &test) },
    "daemon" => lambda do |&test|
      require_relative "support/daemon"
      Daemon.with_shared(&test)
    end,
    "cluster" => lambda do |&test|
      require_relative "support/daemons"
      Daemons.shared.connect { in_three_pieces(&test) }
    end,
    "gpu" => lambda do |&test|
      require_relative "support/gpu"
      ParaRuby.with(device: :gpu, &test)
    end
  }.freeze
  # The test driver compiles every kernel once more, so `rake test:gpu` has that back end to itself.
  NAMES = ENV.fetch("TEST_BACKENDS", "embedded,two_devices,cluster").split(",")
  SELECTED = NAMES.to_h { |name| [name, ALL.fetch(name)] }

  def self.in_three_pieces(**settings, &)
    ParaRubyTest.internal(:Settings).with({ **settings, policy: ParaRubyTest.pieces(3) }, &)
  end

  def self.two_devices = @two_devices ||= ParaRubyTest.internal(:Native)::Worker.with_cpu_devices([1, 1])

  # Makes Minitest see test_x as test_x_on_embedded and so on.
  module Repeated
    def runnable_methods
      super.grep_v(/_on_(#{ALL.keys.join("|")})\z/).product(backends.to_a).map do |test, (backend, enter)|
        name = "#{test}_on_#{backend}"
        next name if method_defined?(name)

        define_method(name) do
          @backend = backend
          enter.call { send(test).then { nil } }
        end
        name
      end
    end
  end

  def on_each_backend(only: ALL.keys)
    extend Repeated

    define_singleton_method(:backends) { SELECTED.slice(*only) }
    attr_reader :backend
  end
end
ParaRubyTest.extend(Backends)
