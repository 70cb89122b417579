# frozen_string_literal: true

# One step of the heat equation.
rows = Bench.scaled(12_288)
plate = Bench.uniform(rows * 4096, 1).reshape(rows, 4096)

Bench.measure do
  plate.stencil(boundary: :clamp) { |g| g[0, 0] + 0.2 * (g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1] - 4.0 * g[0, 0]) }
end
