# frozen_string_literal: true

# ruby -Ilib bench/calls/measure.rb CALLS.json ours|numo
# Prints the mean seconds of each call, with its garbage collection, as JSON.
require "json"
require "pararuby"
require_relative "../inputs"
require_relative "../meter"

SIDE = ARGV.fetch(1)
SECONDS = 0.02
require "numo/narray" if SIDE == "numo"

def inputs(size, dtype, shape)
  numbers = ->(seed, count = size) { Inputs.uniform(count, seed, 1.0, 100.0).cast(dtype.to_sym) }
  side = Integer.sqrt(size)
  x = numbers[1]
  arrays = { x:, y: numbers[2], s: x.sort, k: Inputs.uniform(size, 3, 0.0, 1000.0).cast(:int64), b: x > 50,
             p: Inputs.uniform(size, 4).argsort, offsets: ParaRuby.range((0..size).step(10)), v: numbers[5, side],
             q: numbers[6, side**2].reshape(side, side), m: numbers[7, shape.inject(:*)].reshape(shape),
             w: numbers[8, shape.inject(:*)].reshape(shape) }
  { n: size, list: x.to_a, bytes: x.to_binary, **arrays.transform_values { SIDE == "numo" ? _1.to_numo : _1.compute } }
end

def finish(result)
  result.compute if result.is_a?(ParaRuby::NDArray)
  result.each(&:compute) if result.is_a?(Array) && result.first.is_a?(ParaRuby::NDArray)
end

def mean_seconds(call)
  finish(call.call)
  count = (SECONDS / Meter.seconds { finish(call.call) }).ceil
  Meter.seconds { count.times { finish(call.call) } } / count
end

times = JSON.load_file(ARGV.first).chunk { _1.values_at("size", "dtype", "shape") }.flat_map do |key, calls|
  scope = TOPLEVEL_BINDING.dup
  inputs(*key).each { |name, value| scope.local_variable_set(name, value) }
  calls.map { |call| call[SIDE] && mean_seconds(scope.eval("-> { #{call[SIDE]} }")) } # -> { x + y }
end
puts JSON.dump(times)
