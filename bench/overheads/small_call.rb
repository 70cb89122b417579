# frozen_string_literal: true

# Prints the seconds that one warm call takes on a small array, for ParaRuby and for plain Ruby.
require "json"
require "pararuby"
require_relative "../meter"

CALLS = 2000

def work(numbers) = numbers.map { |x| x * x + 1 }.sum

plain = Array.new(1000) { _1 }
inputs = { pararuby: ParaRuby.array(plain), ruby: plain }
abort "The sums differ" unless work(inputs[:pararuby]) == work(plain)

puts JSON.dump(inputs.transform_values do |numbers|
  Array.new(7) { Meter.seconds { CALLS.times { work(numbers) } } }.min / CALLS
end)
