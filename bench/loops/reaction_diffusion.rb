# frozen_string_literal: true

start = [1, 2].map { |seed| Bench.uniform(128 * 128, seed, 0.0, 0.5).reshape(128, 128) }

Bench.measure do
  spread = ->(field) { field.stencil(boundary: :wrap) { |g| g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1] - 4.0 * g[0, 0] } }
  a, b = start
  500.times do
    reaction = a * b * b
    a, b = a + spread.call(a) * 0.16 - reaction + (1.0 - a) * 0.035, b + spread.call(b) * 0.08 + reaction - b * 0.1
  end
  b
end
