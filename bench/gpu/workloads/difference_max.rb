# frozen_string_literal: true

# The largest value of an array that is given as its differences.
differences = Bench.integers(Bench.scaled(100_000_000), 1)

Bench.measure do
  differences.map { |step| [step, step] }.reduce do |(total_a, most_a), (total_b, most_b)|
    [total_a + total_b, [most_a, total_a + most_b].max]
  end
end
