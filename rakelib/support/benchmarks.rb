# frozen_string_literal: true

require "rbconfig"
require_relative "conda"
require_relative "prebuilt_gem"

# Installs the peers, runs the parts of the benchmark that the variables ask for, and keeps the figures.
class Benchmarks
  PAGE = "docs/internals/benchmarks.md"
  # The tables that have no targets in them go to the users' page.
  USERS_PAGE = "docs/reference/performance.md"
  USERS_TABLES = %w[workloads overheads programs loops].freeze

  def initialize
    require_relative "../../bench/report"

    @only = ENV.fetch("ONLY", "").split
    known = Report::WORKLOADS | Report::PROGRAMS | Report::LOOPS | Report::OVERHEADS
    abort "There is no benchmark #{(@only - known).first}. There are: #{known.join(" ")}" if (@only - known).any?
    scale = Float(ENV.fetch("SCALE", "1"), exception: false)
    abort "SCALE must be a number above 0, not #{ENV.fetch("SCALE")}" unless scale&.positive?
    @keep = ENV["DOCS"] == "1"
    abort "DOCS=1 keeps whole tables at full size, so leave out ONLY and SCALE" if @keep && (@only.any? || scale != 1)

    ENV["PARARUBY_CXX"] ||= PrebuiltGem.new.compiler
    @runner = Runner.new(scale:, python: method(:python), gems: method(:gems))
    @report = Report.new(@runner)
  end

  def run(*parts)
    $stdout.sync = true
    parts.each { send(_1) }
  end

  private

  def side_by_side
    tables(Report::WORKLOADS) { @report.workloads(_1) }
    File.write(PAGE.sub(".md", ".svg"), @report.chart) if @keep
    tables(Report::OVERHEADS) { @report.overheads(_1) }
  end

  def programs = tables(Report::PROGRAMS) { @report.programs(_1) }
  def loops = tables(Report::LOOPS) { @report.loops(_1) }
  def growth = tables(Report::WORKLOADS) { @report.growth(_1) }

  def calls
    require_relative "../../bench/calls/comparison"

    sizes = ENV.fetch("SIZES", "1000 100000 9000000").split.map { Integer(_1) }
    summary = CallComparison.new(@runner, sizes:).run
    Markdown.fill_in(USERS_PAGE, { "calls" => summary }) if @keep
  end

  def variants
    variants = { "With GCC" => { "PARARUBY_CXX" => "g++" } }
    variants["With AVX2 only"] = { "PARARUBY_SIMD" => "avx2" } if File.read("/proc/cpuinfo").include?("avx512")
    tables(Report::WORKLOADS) { @report.variants(_1, variants) }
  end

  def tables(names)
    names &= @only if @only.any?
    return if names.empty?

    texts = yield names
    return unless @keep

    Markdown.fill_in(USERS_PAGE, texts.slice(*USERS_TABLES))
    Markdown.fill_in(PAGE, texts.except(*USERS_TABLES))
  end

  def python
    ENV.fetch("PYTHON") do
      Conda.program("python", folder: "peers", packages: %w[python numpy numba scipy],
                              instead: "set PYTHON to a Python that has NumPy and Numba")
    end
  end

  # The tests' Numo is built unoptimised, so this one has a folder of its own.
  def gems
    folder = File.expand_path("../../build/bench_gems", __dir__)
    if Dir["#{folder}/specifications/numo-narray-alt-*"].empty?
      command = [RbConfig.ruby, "-S", "gem", "install", "--no-document", "--install-dir", folder, "numo-narray-alt"]
      abort "Numo could not be installed" unless system(*command, out: :err)
    end
    [folder, *Gem.path].join(File::PATH_SEPARATOR)
  end
end
