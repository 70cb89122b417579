# frozen_string_literal: true

roads = Bench.uniform(256 * 256, 1).reshape(256, 256)

Bench.measure do
  distances = roads
  256.times { |k| distances = distances.map_with_index { |d, i, j| [d, distances[i, k] + distances[k, j]].min } }
  distances
end
