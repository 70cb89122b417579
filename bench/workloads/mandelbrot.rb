# frozen_string_literal: true

Bench.measure(target: 8) do
  ParaRuby.tabulate(2048, 2048) do |y, x|
    cr, ci = -2.0 + 2.5 * x / 2048, -1.25 + 2.5 * y / 2048
    zr = zi = 0.0
    n = 0
    while n < 500 && zr * zr + zi * zi <= 4.0
      zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
      n += 1
    end
    n
  end
end
