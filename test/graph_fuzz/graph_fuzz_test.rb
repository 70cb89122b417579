# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "stringio"
require_relative "campaign"

class GraphFuzzTest < Minitest::Test
  OPERATIONS = GraphFuzz::Operations.names
  # The back ends share their kernels, since compiling those takes most of the time.
  CACHE = Dir.mktmpdir("pararuby-fuzz")
  Minitest.after_run { FileUtils.remove_entry(CACHE) }

  # The same seeds every time, so that a failure comes from a change. `rake fuzz:graphs` tries others.
  { "embedded" => 0...5, "daemons" => 0...3 }.each do |backend, draws|
    define_method(:"test_graphs_agree_with_ruby_on_#{backend}") do
      seeds = OPERATIONS.each_index.flat_map { |structure| draws.map { structure * GraphFuzz::Generator::DRAWS + _1 } }
      tally, report = campaign(seeds, backend:)

      assert_empty tally.problems, report
      assert_empty OPERATIONS.select { tally.runs(_1).zero? && !GraphFuzz::Operations[_1].source? }, report
    end
  end

  def test_a_planted_fault_is_caught_and_shrunk_to_a_script_that_shows_it
    planted = File.expand_path("planted_fault.rb", __dir__)
    operations = GraphFuzz::Operations.names(only: %i[reverse transpose], without: %i[tabulate full range])
    tally, report = campaign(0...40, operations:, env: { "RUBYOPT" => "#{ENV.fetch("RUBYOPT", "")} -r#{planted}" })

    assert_equal ["ParaRuby and Ruby disagree"], tally.problems
    script = report[/^# seed.*/m]

    assert_match(/\A.*wrong_value: v2\S+ should be .*\nrequire .*\nv1 = .*\nv2 = v1.reverse\np .*\n\z/, script)
    refute_equal output_of(script), output_of(script, "-r", planted)
  end

  private

  def campaign(seeds, **options)
    report = StringIO.new
    [GraphFuzz::Campaign.new(seeds, shrink: 1, out: report, **options).run(CACHE), report.string]
  end

  def output_of(script, *flags)
    output, status = Open3.capture2e({ "PARARUBY_CACHE_DIR" => CACHE },
                                     RbConfig.ruby, "-I", Fuzz::Sandbox::LIB, *flags, "-e", script)

    assert_predicate status, :success?, output
    output
  end
end
