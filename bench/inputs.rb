# frozen_string_literal: true

# The workloads' data.
module Inputs
  MASK = 2**64 - 1

  # The same floats as `uniform` in inputs.py: SplitMix64 of the index.
  def self.uniform(size, seed, low = 0.0, high = 1.0)
    ParaRuby.tabulate(size) do |i|
      z = ((i + (seed << 32)) * 0x9e3779b97f4a7c15) & MASK
      z = ((z ^ (z >> 30)) * 0xbf58476d1ce4e5b9) & MASK
      z = ((z ^ (z >> 27)) * 0x94d049bb133111eb) & MASK
      ((z ^ (z >> 31)) >> 11) / 9_007_199_254_740_992.0 * (high - low) + low
    end
  end
end
