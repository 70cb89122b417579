# frozen_string_literal: true

# Makes `reverse` forget one row of a long array, as a fault in the last group of lanes might.
require "pararuby"

ParaRuby::NDArray.prepend(Module.new { def reverse = shape.first > 32 ? super.put(32, self[0]) : super })
