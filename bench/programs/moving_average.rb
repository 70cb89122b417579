# frozen_string_literal: true

prices = Bench.uniform(Bench.scaled(20_000_000), 1)

# No grouping gives these bits, so it runs in order.
Bench.measure { prices.scan(0.0) { |mean, price| 0.9 * mean + 0.1 * price } }
