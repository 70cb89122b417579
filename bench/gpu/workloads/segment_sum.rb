# frozen_string_literal: true

# The largest sum of neighbours. A stretch is summed up by its total, and its best prefix, suffix and inner sum.
values = Bench.integers(Bench.scaled(100_000_000), 1)

Bench.measure do
  stretches = values.map { |x| [x, x, x, x] }
  stretches.reduce do |(total_a, prefix_a, suffix_a, best_a), (total_b, prefix_b, suffix_b, best_b)|
    [total_a + total_b, [prefix_a, total_a + prefix_b].max, [suffix_b, suffix_a + total_b].max,
     [best_a, best_b, suffix_a + prefix_b].max]
  end
end
