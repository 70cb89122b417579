# frozen_string_literal: true

require "minitest/autorun"
require "stringio"
require_relative "campaign"

class FuzzTest < Minitest::Test
  parallelize_me!

  # The same seeds every time, so that a failure comes from a change. `rake fuzz` tries others.
  [0...150, 150...300].each do |seeds|
    define_method(:"test_blocks_#{seeds.min}_to_#{seeds.max}_agree_with_ruby") do
      report = StringIO.new
      assert_empty Fuzz::Campaign.new(seeds, shrink: 1, out: report).run.problems, report.string
    end
  end
end
