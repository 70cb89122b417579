# frozen_string_literal: true

# Steps of the heat equation on a plate that is far too small to fill a card, as a plain Ruby loop.
STEPS = Bench.scaled(1000).clamp(2, 1000)

plate = Bench.uniform(256 * 256, 1).reshape(256, 256)

Bench.measure do
  STEPS.times.reduce(plate) do |heat, _|
    heat.stencil(boundary: 0.0) { |g| 0.25 * (g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1]) }
  end
end
