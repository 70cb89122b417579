# frozen_string_literal: true

# ParaRuby's side of one workload on the GPU:  ruby -Ilib bench/gpu/measure.rb WORKLOAD.rb RUNS
# BENCH_SCALE multiplies the work. Prints its figures as JSON.
require "json"
require_relative "../bench"
require_relative "../meter"

# Times a workload, and has the inputs that only those for GPUs take.
module Bench
  RUNS = Integer(ARGV.fetch(1))
  SAMPLES = 1000

  class << self
    # A factor of a product. Its side is whole tiles of cuBLAS's.
    def square(side, seed, dtype)
      side = [scaled(side / 128, 3), 1].max * 128
      @operations = 2 * side**3
      input(Inputs.uniform(side * side, seed).cast(dtype).reshape(side, side))
    end

    def integers(size, seed) = input(Inputs.uniform(size, seed, -100.0, 101.0).map(dtype: :int32, &:floor))

    # The block gives an NDArray, a number or a tuple. It then runs on the CPU, for comparison.
    def measure(**, &)
      result = nil
      times = Array.new(1 + RUNS) do
        result.free if array?(result)
        Meter.seconds { result = computed(yield) }
      end
      arrays = [*inputs, result].select { array?(_1) }
      puts JSON.dump(seconds: Meter.median(times.drop(1)), size: arrays.map(&:size).max, dtype: arrays.first.dtype,
                     operations: @operations, bytes: arrays.sum { bytes(_1) }, summary: summary(result),
                     cpu_summary: ParaRuby.with(device: :cpu) { summary(computed(yield)) })
    end

    private

    # An array is too large to print, so its sum and evenly spaced elements stand for it, as in peers.py.
    def summary(result)
      return Array(result) unless array?(result)

      [result.sum, *result.reshape(result.size)[(0..).step([result.size / SAMPLES, 1].max)].to_a]
    end
  end
end

ParaRuby.configure(device: :gpu)
load ARGV.first
