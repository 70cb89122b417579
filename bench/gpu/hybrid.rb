# frozen_string_literal: true

# A float64 product on the CPU, on the GPU and on both:  ruby -Ilib bench/gpu/hybrid.rb SIDE RUNS
# Prints each one's operations per second as JSON. The warm-up leaves both devices with the factors.
require "json"
require "pararuby"
require_relative "../inputs"
require_relative "../meter"

side, runs = ARGV.map { Integer(_1) }
a, b = ParaRuby.with(device: :cpu) { [1, 2].map { Inputs.uniform(side * side, _1).reshape(side, side).compute } }
# The CPU alone would take too long over all the rows.
few_rows = ParaRuby.with(device: :cpu) { a[0...(side / 16)].compute }

figures = { cpu: [:cpu, few_rows], gpu: [:gpu, a], both: [:auto, a] }.to_h do |name, (device, rows)|
  ParaRuby.with(device:) do
    product = nil
    times = Array.new(2 + runs) do
      product&.free
      Meter.seconds { product = rows.matmul(b).compute }
    end
    sums = product.sum(axis: 1).to_a
    product.free
    [name, { rate: 2.0 * rows.size * side / Meter.median(times.drop(2)), sums: }]
  end
end

figures.each do |name, figure|
  next if figure[:sums].zip(figures[:gpu][:sums]).all? { |own, gpus| (own - gpus).abs <= 1e-10 * gpus }

  abort "the product on #{name} differs from the GPU's"
end
puts JSON.dump(figures.transform_values { _1[:rate] })
