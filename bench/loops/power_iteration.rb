# frozen_string_literal: true

matrix = Bench.uniform(300 * 300, 1).reshape(300, 300)

Bench.measure do
  vector = ParaRuby.ones(300)
  500.times do
    image = matrix.matmul(vector)
    vector = image / Math.sqrt(image.dot(image))
  end
  vector
end
