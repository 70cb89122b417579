# frozen_string_literal: true

rewards = Bench.uniform(20_000 * 4, 1).reshape(20_000, 4)
moves = Bench.uniform(20_000 * 4, 2, 0.0, 20_000.0, dtype: :int64).reshape(20_000, 4)

Bench.measure do
  values = ParaRuby.zeros(20_000)
  loop do
    better = ParaRuby.tabulate(20_000) { |s| (0..3).map { |a| rewards[s, a] + 0.95 * values[moves[s, a]] }.max }
    break better if (better - values).abs.max < 1e-6

    values = better
  end
end
