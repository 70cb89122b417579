# frozen_string_literal: true

start = [1, 2].map { |seed| Bench.uniform(200, seed) }

Bench.measure do
  x, y = start
  u = v = ParaRuby.zeros(200)
  250.times do
    pull = ParaRuby.tabulate(200) do |i|
      ax = ay = 0.0
      200.times do |j|
        dx, dy = x[j] - x[i], y[j] - y[i]
        squared = dx * dx + dy * dy + 0.1
        strength = 1.0 / (squared * Math.sqrt(squared))
        ax += dx * strength
        ay += dy * strength
      end
      [ax, ay]
    end.unzip
    u, v = u + pull[0] * 1e-4, v + pull[1] * 1e-4
    x, y = x + u * 1e-3, y + v * 1e-3
  end
  x
end
