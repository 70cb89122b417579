# frozen_string_literal: true

start = Bench.uniform(12_000, 1)
source = Bench.input(Bench.uniform(12_000, 2) * 0.001)

Bench.measure do
  u = start
  2000.times { u = u.stencil(boundary: :keep) { |g, i| 0.5 * (g[-1] + g[1]) + source[i] } }
  u
end
