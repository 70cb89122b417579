# frozen_string_literal: true

b = Bench.uniform(50_000, 1)

Bench.measure do
  x = ParaRuby.zeros(b.size)
  direction = residual = b
  squares = residual.dot(residual)
  200.times do
    image = direction.stencil(boundary: 0.0) { |g| 2.01 * g[0] - g[-1] - g[1] }
    length = squares / direction.dot(image)
    x += direction * length
    residual -= image * length
    earlier, squares = squares, residual.dot(residual)
    direction = residual + direction * (squares / earlier)
  end
  x
end
