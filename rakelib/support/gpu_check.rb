# frozen_string_literal: true

require "etc"
require "rbconfig"
require "tmpdir"
require_relative "gpu_check/benchmarks"
require_relative "gpu_check/linear_algebra"
require_relative "gpu_check/splitting"
require_relative "jobs"
require_relative "suites"

# Everything that only a real GPU can prove. It needs nothing but Ruby's own library, Rake and Minitest.
module GpuCheck
  Card = Struct.new(:name, :memory, :emulated)

  # Those of the items that match one of the words, or all if there are none. The block may say what matches.
  def self.chosen(items, words, kind, &matches)
    matches ||= ->(item, word) { item.to_s == word }
    return items unless words

    words.flat_map do |word|
      found = items.select { matches.call(_1, word) }
      found.any? ? found : abort("There is no #{kind} #{word}. There are: #{items.join(" ")}")
    end.uniq
  end

  # One check. Given the environment of the test driver, it is a rehearsal.
  class Run
    SECONDS = 540
    # The most telling part comes first. Those that run share the time in these proportions, and what one does not
    # use goes to the next.
    SHARES = { card: 10, benchmarks: 200, behaviour: 150, random_blocks: 30, sanitizer: 50, linear_algebra: 40,
               splitting: 60 }.freeze
    SECONDS_FOR_A_PROGRAM = 100
    REHEARSAL_PATIENCE = 20
    SANITIZER = %w[compute-sanitizer --target-processes all --error-exitcode 1].freeze
    SANITIZER_TOOLS = %w[memcheck racecheck synccheck].freeze
    # Each process that uses the card takes some of its memory.
    JOBS = [Etc.nprocessors, 16].min
    ON_THE_GPU = /^ +on_each_backend(?! only: %w\[(?!.*gpu))|^class \w+ < LanguageTest/
    PROBE = <<~RUBY
      begin
        ParaRuby.with(device: :gpu) { ParaRuby.range(100).sum } == 4950 or abort "a sum on the GPU is wrong"
        card = ParaRuby.devices.find { _1.kind == :gpu }
        puts "card: \#{card.memory} \#{card.name}"
      rescue ParaRuby::Error => e
        abort e.message
      end
    RUBY

    # `only` may have lists of :parts, of :rows of the benchmarks, and of words in the names of test :files.
    def initialize(path, only: {}, test_driver: nil)
      @only = only
      @shares = SHARES.slice(:card, *SHARES.keys & GpuCheck.chosen(SHARES.keys, only[:parts], "part"))
      @report = Report.new(path)
      @emulated = !test_driver.nil?
      @environment = { "PARARUBY_WORKERS" => nil, "PARARUBY_CUDA_DRIVER" => nil, "TEST_BACKENDS" => "gpu",
                       "TEST_GPU" => @emulated ? nil : "real", **test_driver.to_h }
    end

    # Gives the names of the steps that failed or could not run.
    def call
      started = deadline = Shell.now
      @report.say "ParaRuby's GPU check, #{Time.now.utc.strftime("%F %R UTC")}, Ruby #{RUBY_VERSION}"
      @report.say "A rehearsal, EMULATED on the test driver. Nothing here ran on a GPU." if @emulated
      Dir.mktmpdir("pararuby-gpu-check") do |folder|
        @folder = folder
        @shares.each { |part, share| run_part(part, deadline += patience * SECONDS * share / @shares.values.sum) }
      end
      @report.say "\n#{verdict} after #{(Shell.now - started).round} s"
      @report.failures
    end

    private

    def patience = @emulated ? REHEARSAL_PATIENCE : 1

    def run_part(part, deadline)
      name = part.to_s.tr("_", " ")
      @report.say "\n#{name.capitalize}"
      @shell = Shell.new(@environment.merge("PARARUBY_CACHE_DIR" => File.join(@folder, "cache")), deadline,
                         patience * SECONDS_FOR_A_PROGRAM)
      return send(part) if @card || part == :card

      @report.step(name) { raise Setback.new("NOT RUN", "there is no GPU to use") }
    end

    def verdict
      return "FAILED (#{@report.failures.join(", ")})" if @report.failures.any?

      @emulated ? "The emulated rehearsal passed" : "Passed on #{@card.name}"
    end

    def card
      @report.step("GPU") do
        memory, name = @shell.run(RbConfig.ruby, "-Ilib", "-rpararuby", "-e", PROBE).match(/^card: (\d+) (.*)/).captures
        @card = Card.new(name, Integer(memory), @emulated)
        "#{name}, #{@card.memory >> 20} MiB"
      end
    end

    # The tests that run on each back end, and those of the GPU that need no test driver. The bundle has no
    # ActiveSupport.
    def behaviour
      files = Dir["test/raw/*_test.rb"] | Dir["test/*/*_test.rb"].select { File.binread(_1).match?(ON_THE_GPU) } |
              Dir["test/gpu/*_test.rb"].reject { File.binread(_1).match?(/CudaDriver|test_driver/) }
      files = GpuCheck.chosen(files.grep_v(%r{/rails/}), @only[:files], "test file", &:include?)
      Jobs.map(files.sort_by { -File.size(_1) }, count: JOBS) { |file| @report.step(file) { minitest(file) } }
    end

    def random_blocks
      count = @emulated ? 4 : 25 * JOBS
      @report.step("#{count} blocks against Ruby") do
        @shell.run(RbConfig.ruby, "-rrake", "-e", "Rake.application.run", "fuzz", "DEVICE=gpu", "COUNT=#{count}",
                   "JOBS=#{JOBS}", "SHRINK=0", *("SEED=0" if @emulated))
      end
    end

    def sanitizer
      file = "test/gpu/sanitized.rb"
      @report.step("#{file} alone") { minitest(file) } if @emulated
      Jobs.map(SANITIZER_TOOLS, count: JOBS) do |tool|
        @report.step("#{file} under #{tool}") do
          raise Setback.new(Report::LEFT_OUT, "it needs a card") if @emulated

          minitest(file, *SANITIZER, "--tool", tool)
        end
      end
    end

    def benchmarks = Benchmarks.new(@shell, @report, @card, @folder).run(@only[:rows])

    def linear_algebra = LinearAlgebra.new(@shell, @report, @card).run

    def splitting = Splitting.run(@shell, @report, @card)

    # The totals, and the sanitizer's if there is one. Running no test is no pass.
    def minitest(file, *wrapper)
      output = @shell.run(*wrapper, *Suites.minitest(file, [file]).command)
      totals = [output[/^[1-9]\d* runs, .*/], *([output[/\w+ SUMMARY: .*/]] if wrapper.any?)]
      totals.all? ? totals.join("; ") : raise(Setback.new("NOT RUN", "it printed no totals:\n#{output}"))
    end
  end
end
