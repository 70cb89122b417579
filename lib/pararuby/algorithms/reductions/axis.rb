# frozen_string_literal: true

module ParaRuby
  # Combines the elements along one axis of an array, which is not empty.
  module Axis
    # A lazy array without that axis. `how` is :sum, :compensated_sum, :min, :max or an associative Proc, and `name` is
    # the method that the user called.
    def self.reduce(array, axis, how, name:)
      site = Site.of_caller(name)
      combiner = how.is_a?(Symbol) ? how : Fold.new(array, how, [], name:, check: false).native
      Native.reduce_axis(array, axis, combiner, site)
    end
  end
end
