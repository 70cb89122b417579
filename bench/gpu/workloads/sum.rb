# frozen_string_literal: true

values = Bench.uniform(Bench.scaled(50_000_000), 1)

Bench.measure { values.sum }
