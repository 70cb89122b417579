# frozen_string_literal: true

# Prints the peak memory of a sum over a range that would take 80 GB to store.
require "json"
require "pararuby"
require_relative "../meter"

total = ParaRuby.range(10**10).map { |i| i & 7 }.sum
abort "The sum is wrong" unless total == 10**10 / 8 * (0..7).sum

puts JSON.dump(peak: Meter.peak_bytes)
