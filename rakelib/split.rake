# frozen_string_literal: true

namespace :bench do
  desc "Set both estimators beside a sweep of fixed splits, simulated and timed (PAIR=cpu or gpu; DOCS=1 to keep it)"
  task :split do
    require "rbconfig"
    require_relative "../bench/split/report"

    pair = ENV.fetch("PAIR", "cpu")
    abort "PAIR must be cpu or gpu, not #{pair}" unless %w[cpu gpu].include?(pair)
    output_of = lambda do |*command|
      IO.popen(command, &:read).tap { abort "#{command.join(" ")} failed:\n#{_1}" unless Process.last_status.success? }
    end
    output_of.call("cmake", "--build", "build", "--target", "split_virtual_time")
    warn "Simulating, and then timing for two minutes. Leave the machine alone."
    report = SplitBench::Report.new(output_of.call("build/bench/split/split_virtual_time"),
                                    output_of.call(RbConfig.ruby, "-Ilib", "bench/split/wall_clock.rb", pair, "0.05"))
    puts report
    next unless ENV["DOCS"] == "1"

    page = "docs/internals/splitting.md"
    File.write(page.sub(".md", ".svg"), report.to_svg)
    File.write(page, report.fill_in(File.read(page, encoding: Encoding::UTF_8)))
  end
end
