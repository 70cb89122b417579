# frozen_string_literal: true

start = Bench.uniform(5000, 1, 0.0, 2.0)

Bench.measure do
  angle, speed = start, ParaRuby.zeros(start.size)
  1000.times do
    speed -= angle.map { |a| Math.sin(a) } * 0.01
    angle += speed * 0.01
  end
  angle
end
