# frozen_string_literal: true

# Work that takes as long as a test needs.
module Spin
  # Takes `steps` turns of a loop for each element; with a negative number it never ends.
  def spin(steps, size = 2)
    ParaRuby.tabulate(size) do |i|
      left = steps
      until left.zero?
        left -= 1 if left.positive?
        i = (i * 5 + 1) & 1023
      end
      i
    end
  end
end
