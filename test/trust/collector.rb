# frozen_string_literal: true

require "helper"
require "support/daemon"
require "support/gpu"
require_relative "tour"

# Calls every native method while the garbage collector runs at each allocation, and after it has moved every object.
class CollectorTest < ParaRubyTest
  NATIVE = internal(:Native)
  KERNEL = 'extern "C" __global__ void fill(long long* out, long long offset, long long count) { ' \
           "if (threadIdx.x < count) out[threadIdx.x] = offset + threadIdx.x; }"
  # These only set up devices and workers for other tests.
  FOR_TESTS = %i[with_cpu_devices in_pieces unequal_devices share_evenly limit_memory].freeze

  def setup
    @tour = Tour.new(8)
    @daemon = Daemon.new("--data-dir", @folder = Dir.mktmpdir("pararuby-collector"))
  end

  def teardown
    @daemon.stop
    FileUtils.remove_entry(@folder)
  end

  def test_the_steps_reach_every_native_method
    owners = [NATIVE, *NATIVE.constants.map { NATIVE.const_get(_1) }].flat_map { [_1, _1.singleton_class] }
    missed = owners.flat_map { |owner| owner.instance_methods(false).map { owner.instance_method(_1) } }
                   .reject(&:source_location).map { [_1.owner, _1.name] }
    TracePoint.new(:c_call) { missed.delete([_1.defined_class, _1.method_id]) }.enable { steps.each(&:call) }

    assert_empty missed.map(&:last) - FOR_TESTS
  end

  def test_compaction_while_an_index_is_converted
    index = Object.new
    index.define_singleton_method(:to_int) { GC.compact && 1 }

    assert_equal [4, 5], ParaRuby.array([[1, 2, 3], [4, 5, 6]])[index, [0, 1]].to_a
  end

  def test_under_stress
    steps.each do |step|
      GC.stress = 0x01 # minor collections, which free whatever a step has made and lost hold of
      step.call
    ensure
      GC.stress = false
    end
  end

  def test_after_compaction
    room = RUBY_VERSION < "3.2" ? { double_heap: true } : { expand_heap: true }
    GC.auto_compact = true
    steps.tap { _1.each(&:call) }.each_slice(8) do |some|
      GC.verify_compaction_references(**room, toward: :empty)
      some.each(&:call)
    end
  ensure
    GC.auto_compact = false
  end

  private

  def steps
    array = @tour.array
    Tour.jobs.keys.map { |name| -> { assert @tour.run(name, array) } } +
      private_methods(false).grep(/\Astep_/).sort.map { |name| -> { send(name, array) } }
  end

  def step_describe(array)
    assert_includes (array + 1).inspect, (@tour.values.first + 1).to_s
    assert_includes (array + 1).explain, "int64"
    assert_equal :cpu, ParaRuby.devices.first.kind
  end

  def step_pending_selection(array)
    odd = @tour.values.select(&:odd?)

    assert_equal odd.first(2), array.select(&:odd?).first(2).to_a
    assert_includes array.select(&:odd?).inspect, odd.first.to_s
  end

  def step_operators_and_indices(array)
    values = @tour.values
    matrix = array.reshape(2, -1)

    assert_equal values.map { 2 - _1 }.last(3), (2 - array)[-3..].to_a
    assert_equal [values[1], values.last], [matrix[0, 1], (matrix * [1])[[1], -1][0]]
    assert_equal [[4.0], [4.0]], ParaRuby.ones(2, 4).matmul(ParaRuby.ones(4, 1)).to_a
    assert_equal [[8.0]], ParaRuby.gemm(ParaRuby.ones(1, 4), ParaRuby.ones(4, 1), alpha: 2).to_a
    assert_equal [[[4]]] * 2, ParaRuby.ones(2, 1, 4, dtype: :int8).matmul(ParaRuby.ones(2, 4, 1, dtype: :int8)).to_a
  end

  # In Ruby it gives a Bignum.
  def step_float_bits(array)
    expected = @tour.values.map { [-1.5 - _1].pack("d").unpack1("q") }
    block = proc { |x| NATIVE.float_bits(-1.5 - x) }

    assert_equal [expected] * 2, [@tour.values.map(&block), array.map(&block).to_a]
  end

  def step_new_block(array)
    ParaRuby.with(threads: 1) do
      assert_equal @tour.values.sum, array.sum(&instance_eval("proc { |x| x }", __FILE__, __LINE__))
    end
  end

  def step_floats_and_tuples(array)
    pairs = @tour.values.map { [_1 * 1e300, _1 + (2**62)] }

    assert_equal pairs.sort, ParaRuby.array(pairs, dtype: %i[float64 int64]).sort.to_a
    assert_equal [0] * 8, (array * 0 + ParaRuby.zeros(8, dtype: :int8)).to_a
  end

  def step_memory_view(array)
    assert_equal @tour.values, NATIVE.from_memory_view(array).to_a
  end

  def step_host(_)
    refute_includes [NATIVE.compiler_path, NATIVE.instruction_sets.flatten, NATIVE.default_key_file].map(&:size), 0
    assert_kind_of String, NATIVE.cache_folder
    assert_operator NATIVE.host_limits.min, :>=, 1
    assert_includes [true, false], NATIVE.gpu_driver?
    assert_includes NATIVE.passes, "unrolling"
    assert_nil NATIVE.disable_passes([])
    assert_nil NATIVE.check_key(@daemon.key)
  end

  def step_fork(array)
    assert_predicate Process.wait2(fork { exit!(array.sum == @tour.values.sum) }).last, :success?
  end

  def step_raw_kernel(_)
    kernel = ParaRuby::CudaKernel.new(KERNEL, "fill")

    assert_equal [0, 1, 2], kernel.tabulate(shape: [3], dtype: :int64).to_a
    assert_equal [[5]], kernel.launch(ParaRuby.array([0]), 5, 1, grid: 1, block: 1).map(&:to_a)
  end

  def step_status(_)
    ParaRuby::Cluster.name # loads the two below
    address = internal(:Address).new(@daemon.host, @daemon.port)

    refute_empty internal(:Connector).new(key: @daemon.key, insecure: false).status_of(address)
  end

  def step_tending(_)
    @daemon.connect do |cluster|
      worker_set = cluster.send(:worker_set)

      assert_equal [true, [], [@daemon.address]], [worker_set.tend, worker_set.draining, worker_set.staying]
    end
  end

  def step_workers(array)
    home = @daemon.connect do |cluster|
      cluster.remove(@daemon.address)
      cluster.add(@daemon.address)
      array.save_npy("a.npy", worker: cluster.workers.first)
      ParaRuby.load_npy("a.npy", worker: true) + 0
    end

    assert_equal @tour.values, home.to_a
  end
end
