# frozen_string_literal: true

require_relative "pararuby/aside"
require_relative "pararuby/errors"
require_relative "pararuby/strict"
require_relative "pararuby/version"

# Runs ordinary Ruby blocks over large arrays as native kernels. Requiring it is cheap: everything
# else, native code included, loads on first use.
module ParaRuby
  %i[Cluster CudaKernel DifferenceArray NDArray RNG].each { |name| autoload name, "#{__dir__}/pararuby/library" }

  # The private parts, by folder.
  PARTS = {
    "." => %i[Arguments Blocks Dtypes Native Profile Reader Settings Site],
    "cluster" => %i[Launch],
    "ndarray/support" => %i[Constructors Dump Import Inspection Operators],
    "algorithms/indexing" => %i[Broadcast Gather Mask PositionIndex Replacement Stencils Symbolic],
    "algorithms/keys" => %i[Binning Grouping Histogram Keys],
    "algorithms/linalg" => %i[IntegerMatmul LoopMatmul Matrices Products Solver],
    "algorithms/ordering" => %i[Comparison Distinct Order Sorted TopK],
    "algorithms/reductions" => %i[AxisReductions Compensated Factors Fold Scans Segments Serial Statistics]
  }.freeze
  private_constant :PARTS
  PARTS.each do |folder, names|
    names.each do |name|
      file = name.to_s.gsub(/\B(?=[A-Z])/, "_").downcase
      autoload name, File.expand_path("#{__dir__}/pararuby/#{folder}/#{file}")
      private_constant name
    end
  end

  class << self
    # A copy of a nested Array, a Numo array, or an object that exports a MemoryView.
    # @example
    #   ParaRuby.array([[1, 2], [3, 4]]).shape # => [2, 2]
    #   ParaRuby.array([1, 2], dtype: :float32).to_a # => [1.0, 2.0]
    def array(source, dtype: nil) = Import.array(source, dtype)

    # A copy of packed little-endian elements. Without a shape it has one dimension.
    # @example
    #   ParaRuby.from_binary([1, 2].pack("s<*"), dtype: :int16).to_a # => [1, 2]
    def from_binary(string, dtype:, shape: nil) = Import.binary(string, dtype, shape)

    # The array in a NumPy file. Its elements are read when they are needed, so it may be larger than memory.
    # With `worker`, which is true or an address, the file is in the workers' --data-dir.
    # @example
    #   ParaRuby.range(3).save_npy("numbers.npy")
    #   ParaRuby.load_npy("numbers.npy").to_a # => [0, 1, 2]
    def load_npy(path, worker: false)
      return Native.load_npy(File.path(path)) unless worker

      Native.load_npy_on_workers(File.path(path), Cluster.__send__(:address_of, worker), Settings.context)
    end

    # The Integers of 0...n, of a Range, or of a Range with a step.
    # @example
    #   ParaRuby.range(3).to_a # => [0, 1, 2]
    #   ParaRuby.range((9..0).step(-3)).to_a # => [9, 6, 3, 0]
    def range(n_or_range) = Constructors.range(n_or_range)

    # An array of what the block gives for each index.
    # @example
    #   ParaRuby.tabulate(2, 3) { |i, j| 10 * i + j }.to_a # => [[0, 1, 2], [10, 11, 12]]
    def tabulate(*shape, dtype: nil, &block) = Constructors.tabulate(shape, dtype, block)

    # An array of zeros.
    # @example
    #   ParaRuby.zeros(2, dtype: :int32).to_a # => [0, 0]
    def zeros(*shape, dtype: :float64) = Constructors.constant(shape, 0, dtype)

    # An array of ones.
    # @example
    #   ParaRuby.ones(1, 2).to_a # => [[1.0, 1.0]]
    def ones(*shape, dtype: :float64) = Constructors.constant(shape, 1, dtype)

    # An array with one value everywhere.
    # @example
    #   ParaRuby.full(3, value: 7).to_a # => [7, 7, 7]
    def full(*shape, value:, dtype: nil) = Constructors.full(shape, value, dtype)

    # The n by n identity matrix.
    # @example
    #   ParaRuby.eye(2).to_a # => [[1.0, 0.0], [0.0, 1.0]]
    def eye(n, dtype: :float64) = Constructors.eye(n, dtype)

    # n evenly spaced Floats from first to last, both included.
    # @example
    #   ParaRuby.linspace(0, 1, 3).to_a # => [0.0, 0.5, 1.0]
    def linspace(first, last, n) = Constructors.linspace(first, last, n)

    # The arrays, joined along an axis that they already have.
    # @example
    #   ParaRuby.concat([ParaRuby.range(2), ParaRuby.range(3)]).to_a # => [0, 1, 0, 1, 2]
    def concat(arrays, axis: 0) = Constructors.concat(arrays, axis)

    # Floats from 0 up to but not including 1. Element i is RNG.new(seed).uniform(i).
    # @example
    #   ParaRuby.random(2, seed: 1).to_a # => [0.6864342655512504, 0.46473338577294176]
    def random(*shape, seed: nil, dtype: :float64) = Constructors.random(shape, seed, dtype)

    # Floats with mean 0 and variance 1. Element i is RNG.new(seed).normal(i).
    # @example
    #   ParaRuby.normal(100_000, seed: 1).stddev.round(1) # => 1.0
    def normal(*shape, seed: nil, dtype: :float64) = Constructors.normal(shape, seed, dtype)

    # alpha * a * b + beta * c for matrices, as in BLAS.
    # @example
    #   a = ParaRuby.array([[1.0, 2.0], [3.0, 4.0]])
    #   ParaRuby.gemm(a, ParaRuby.eye(2), a, alpha: 2).to_a # => [[3.0, 6.0], [9.0, 12.0]]
    def gemm(a, b, c = nil, alpha: 1, beta: 1, transpose_a: false, transpose_b: false)
      Products.gemm(a, b, c, [transpose_a, transpose_b], alpha:, beta:)
    end

    # The x with a.matmul(x) == b, to float64's accuracy in either precision.
    # @example
    #   ParaRuby.solve([[2, 1], [1, 3]], [4, 7]).to_a # => [1.0, 2.0]
    def solve(a, b, precision: :mixed) = Solver.solve(a, b, precision)

    # Applies settings to the work that this fiber does in the block, and gives the block's value.
    # @example
    #   ParaRuby.with(threads: 1) { ParaRuby.range(100).sum } # => 4950
    def with(**settings, &) = Settings.with(Settings.validate(settings), &)

    # Sets the settings that hold wherever `with` does not.
    # @example
    #   ParaRuby.configure(device: :cpu)
    #   ParaRuby.profile { ParaRuby.range(100).sum }.devices.first.kind # => :cpu
    def configure(**settings) = Settings.configure(Settings.validate(settings))

    # Runs work on worker daemons: for this fiber in the block, giving the block's value, or else from now on,
    # giving a Cluster. `key` is the path of the cluster's key file.
    # @example
    #   ParaRuby.connect("node1", "node2") { ParaRuby.range(100).sum } # => 4950
    def connect(*addresses, key: nil, insecure: false, &block)
      Cluster.__send__(:connect, addresses, key:, insecure:, &block)
    end

    # Closes the Cluster that `connect` or PARARUBY_WORKERS made. Work then runs in this process.
    # @example
    #   cluster = ParaRuby.connect("node1")
    #   ParaRuby.disconnect
    #   cluster.workers # => []
    def disconnect = Cluster.__send__(:disconnect)

    # The devices of the workers in force.
    # @example
    #   ParaRuby.devices.first.kind # => :cpu
    def devices = Settings.devices

    # A report on the work that this fiber does in the block.
    # @example
    #   ParaRuby.profile { (ParaRuby.range(100) * 2).sum }.kernels # => 1
    def profile(&) = Profile.record(&)

    private

    # The first call may come from a trap handler.
    def load_library = autoload?(:NDArray) && Aside.call { NDArray }
  end
  Strict.enforce(singleton_class, before: :load_library)
end
