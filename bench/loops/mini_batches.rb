# frozen_string_literal: true

features = Bench.uniform(20_480 * 32, 1, -1.0, 1.0).reshape(20_480, 32)
labels = Bench.input((Bench.uniform(20_480, 2) > 0.5).cast(:float64))

Bench.measure do
  weights = ParaRuby.zeros(32)
  5.times do
    0.step(20_479, 256) do |first|
      batch = features[first...(first + 256)]
      errors = batch.matmul(weights).map { |z| 1.0 / (1.0 + Math.exp(-z)) } - labels[first...(first + 256)]
      weights -= errors.matmul(batch) * 0.001
    end
  end
  weights
end
