# frozen_string_literal: true

start = Bench.uniform(200 * 200, 1).reshape(200, 200)

Bench.measure do
  before = now = start
  500.times do
    laplacian = now.stencil(boundary: 0.0) { |g| g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1] - 4.0 * g[0, 0] }
    before, now = now, now * 2.0 - before + laplacian * 0.2
  end
  now
end
