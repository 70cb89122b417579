# frozen_string_literal: true

# The inputs and the result are on the host, and take four times what the GPU may hold.
x, y = ParaRuby.with(device: :cpu) { [1, 2].map { Bench.uniform(Bench.scaled(12_500_000), _1) } }
gpu_memory = 3 * 8 * x.size / 4

Bench.measure { ParaRuby.with(gpu_memory:) { (x * 2.0 + y).compute } }
