# frozen_string_literal: true

tosses = Bench.uniform(Bench.scaled(20_000_000), 1)

# It runs in order, and no processor can guess its branch.
Bench.measure do
  tosses.inject([0, 0]) { |(best, run), toss| toss > 0.5 ? [[best, run + 1].max, run + 1] : [best, 0] }.first
end
