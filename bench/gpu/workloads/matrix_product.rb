# frozen_string_literal: true

# The matrices are near the identity, so that their product stays finite.
diagonal = [1, 2].map { Bench.uniform(Bench.scaled(12_500_000), _1, 0.9999, 1.0001) }
corners = [3, 4].map { Bench.uniform(Bench.scaled(12_500_000), _1, -0.0001, 0.0001) }

Bench.measure do
  diagonal[0].zip(*corners, diagonal[1]).reduce do |(a, b, c, d), (e, f, g, h)|
    [a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h]
  end
end
