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
    "ndarray/support" => %i[Constructors Dump Import Inspection],
    "algorithms/indexing" => %i[Broadcast Gather Mask PositionIndex Replacement Symbolic],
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
    def array(source, dtype: nil) = Import.array(source, dtype)

    # A copy of packed little-endian elements. Without a shape it has one dimension.
    def from_binary(string, dtype:, shape: nil) = Import.binary(string, dtype, shape)

    # The array in a NumPy file. Its elements are read when they are needed, so it may be larger than memory.
    # With `worker`, which is true or an address, the file is in the workers' --data-dir.
    def load_npy(path, worker: false)
      return Native.load_npy(File.path(path)) unless worker

      Native.load_npy_on_workers(File.path(path), Cluster.__send__(:address_of, worker), Settings.context)
    end

    # The Integers of 0...n, of a Range, or of a Range with a step.
    def range(n_or_range) = Constructors.range(n_or_range)

    # An array of what the block gives for each index.
    def tabulate(*shape, dtype: nil, &block) = Constructors.tabulate(shape, dtype, block)

    # An array of zeros.
    def zeros(*shape, dtype: :float64) = Constructors.constant(shape, 0, dtype)

    # An array of ones.
    def ones(*shape, dtype: :float64) = Constructors.constant(shape, 1, dtype)

    # An array with one value everywhere.
    def full(*shape, value:, dtype: nil) = Constructors.full(shape, value, dtype)

    # The n by n identity matrix.
    def eye(n, dtype: :float64) = Constructors.eye(n, dtype)

    # n evenly spaced Floats from first to last, both included.
    def linspace(first, last, n) = Constructors.linspace(first, last, n)

    # The arrays, joined along an axis that they already have.
    def concat(arrays, axis: 0) = Constructors.concat(arrays, axis)

    # Floats from 0 up to but not including 1. Element i is RNG.new(seed).uniform(i).
    def random(*shape, seed: nil, dtype: :float64) = Constructors.random(shape, seed, dtype)

    # Floats with mean 0 and variance 1. Element i is RNG.new(seed).normal(i).
    def normal(*shape, seed: nil, dtype: :float64) = Constructors.normal(shape, seed, dtype)

    # alpha * a * b + beta * c for matrices, as in BLAS.
    def gemm(a, b, c = nil, alpha: 1, beta: 1, transpose_a: false, transpose_b: false)
      Products.gemm(a, b, c, [transpose_a, transpose_b], alpha:, beta:)
    end

    # The x with a.matmul(x) == b, to float64's accuracy in either precision.
    def solve(a, b, precision: :mixed) = Solver.solve(a, b, precision)

    # Applies settings to the work that this fiber does in the block, and gives the block's value.
    def with(**settings, &) = Settings.with(Settings.validate(settings), &)

    # Sets the settings that hold wherever `with` does not.
    def configure(**settings) = Settings.configure(Settings.validate(settings))

    # Runs work on worker daemons: for this fiber in the block, giving the block's value, or else from now on,
    # giving a Cluster. `key` is the path of the cluster's key file.
    def connect(*addresses, key: nil, insecure: false, &block)
      Cluster.__send__(:connect, addresses, key:, insecure:, &block)
    end

    # Closes the Cluster that `connect` or PARARUBY_WORKERS made. Work then runs in this process.
    def disconnect = Cluster.__send__(:disconnect)

    # The devices of the workers in force.
    def devices = Settings.devices

    # A report on the work that this fiber does in the block.
    def profile(&) = Profile.record(&)

    private

    # The first call may come from a trap handler.
    def load_library = autoload?(:NDArray) && Aside.call { NDArray }
  end
  Strict.enforce(singleton_class, before: :load_library)
end
