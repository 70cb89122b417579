# frozen_string_literal: true

require "tmpdir"
require_relative "generator"
require_relative "sandbox"
require_relative "shrinker"
require_relative "tally"

module Fuzz
  # Compares ParaRuby with Ruby on the programs of some seeds, with a kernel cache of its own.
  class Campaign
    PROGRESS_EVERY = 500
    # A job stops after this many. More would only repeat them.
    MOST_MISMATCHES = 50

    # Up to `shrink` failing programs are made small and written to `out`, as is the tally.
    def initialize(seeds, jobs: 1, shrink: 3, out: $stdout)
      @seeds = seeds
      @jobs = jobs
      @shrink = shrink
      @out = out
    end

    def run
      Dir.mktmpdir("pararuby-fuzz") do |cache|
        tally = Tally.new(verdicts(cache))
        @out.puts tally
        Sandbox.open(cache) { |sandbox| failures(tally).each { |seed, verdict| show(seed, verdict, sandbox) } }
        tally
      end
    end

    private

    def verdicts(cache)
      queue = Queue.new(@seeds).close
      threads = Array.new(@jobs) { Thread.new { Sandbox.open(cache) { drain(queue, _1) } } }
      threads.flat_map(&:value).sort_by(&:first).to_h
    end

    def drain(queue, sandbox)
      results = []
      mismatches = 0
      while mismatches < MOST_MISMATCHES && (seed = queue.pop)
        verdict = sandbox.run(Generator.program(seed))
        results << [seed, verdict]
        mismatches += 1 if verdict.mismatch?
        report(seed, verdict)
      end
      results
    end

    def report(seed, verdict)
      @out.puts "seed #{seed}: #{verdict.kind}: #{verdict.detail.lines.first}" if verdict.mismatch?
      done = seed - @seeds.first + 1
      @out.puts "#{done} of #{@seeds.size}" if (done % PROGRESS_EVERY).zero?
    end

    def failures(tally)
      refusals = tally.too_many_refusals? ? tally.refusals.uniq { |_, verdict| verdict.signature } : []
      (tally.mismatches.to_a + refusals).first(@shrink)
    end

    def show(seed, verdict, sandbox)
      program = Generator.program(seed)
      # Every try at a hang would take the whole of our patience.
      program, verdict = Shrinker.new(program, verdict) { sandbox.run(_1) }.shrink unless verdict.kind == :hung
      @out.puts "", "seed #{seed}: #{verdict.kind}: #{verdict.detail}".gsub(/^/, "# "), program
    end
  end
end
