# frozen_string_literal: true

# Readings of this process.
module Meter
  def self.seconds
    started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    yield
    Process.clock_gettime(Process::CLOCK_MONOTONIC) - started
  end

  def self.median(times) = times.sort[times.size / 2]

  def self.geometric_mean(ratios) = Math.exp(ratios.sum { Math.log(_1) } / ratios.size)

  def self.peak_bytes = File.read("/proc/self/status")[/^VmHWM:\s*(\d+)/, 1].to_i * 1024
end
