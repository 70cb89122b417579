# frozen_string_literal: true

# ParaRuby's side of one workload:  ruby -Ilib bench/measure.rb WORKLOAD.rb [RESULT_FILE]
# Prints its figures as JSON, and leaves the result's bytes in the file for the peers to check.
# BENCH_SCALE multiplies the work, and BENCH_SECONDS is the least time to spend on warm runs.
require "json"
require "zlib"
require_relative "bench"
require_relative "meter"

# Times a workload.
module Bench
  # A quick workload gets more runs, so that a moment of noise cannot cover them all. The peers do the same.
  RUNS = 3
  SECONDS = Float(ENV.fetch("BENCH_SECONDS", "1.5"))
  SAMPLES = 100_000

  class << self
    # The block gives an NDArray, a number or an Array of numbers. `target` is the speed-up to reach over the
    # fastest peer, and `spare` how many bytes it may hold meanwhile, beyond `copies` of the result.
    def measure(target: 1, copies: 0, spare: 0)
      result = nil
      times = []
      until times.size > RUNS && times.drop(1).sum >= SECONDS
        result.free if array?(result)
        times << Meter.seconds { result = computed(yield) }
      end
      first, *warm = times
      peak = Meter.peak_bytes
      result = as_array(result)
      File.binwrite(ARGV[1], result.to_binary) if ARGV[1]
      puts JSON.dump(target:, first:, best: warm.min, median: Meter.median(warm), peak:, checksum: checksum(result),
                     data: [*inputs, result].sum { bytes(_1) }, spare: spare + copies * bytes(result))
    end

    private

    def checksum(array) = Zlib.crc32(array.flatten[(0..).step([array.size / SAMPLES, 1].max)].to_binary)
  end
end

load ARGV.first
