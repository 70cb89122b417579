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
    # A job stops after this many batches with one. More would only repeat them.
    MOST_MISMATCHES = 50
    PASSES = %w[cse dce unrolling loop_versioning if_conversion regrouping assume_interior assume_small
                scalarise_addresses hoisting].freeze

    # Up to `shrink` failing programs are made small and written to `out`, as is the tally.
    def initialize(seeds, jobs: 1, shrink: 3, out: $stdout)
      @seeds = seeds
      @jobs = jobs
      @shrink = shrink
      @out = out
    end

    # `cache` is a folder for compiled kernels, and by default a new one.
    def run(cache = nil)
      return Dir.mktmpdir("pararuby-fuzz") { run(_1) } unless cache

      tally = tally_of(verdicts(cache))
      @out.puts tally
      sandbox(cache) { |sandbox| failures(tally).each { |seed, verdict| show(seed, verdict, sandbox) } }
      tally
    end

    private

    # The fuzzer of graphs has its own version of each of these.
    def program(seed) = Generator.program(seed)
    def script(program) = program.to_s
    def batch_of(seed) = seed
    def sandbox(cache, &) = Sandbox.open(cache, &)
    def tally_of(verdicts) = Tally.new(verdicts)
    def shrinker = Shrinker

    # Every third batch runs with a random half of the optimisations switched off.
    def disabled_passes(seed)
      random = Random.new(batch_of(seed))
      batch_of(seed) % 3 == 2 ? PASSES.select { random.rand(2).zero? }.join(",") : ""
    end

    def verdicts(cache)
      queue = Queue.new(@seeds.chunk { batch_of(_1) }.map(&:last)).close
      threads = Array.new(@jobs) { Thread.new { sandbox(cache) { drain(queue, _1) } } }
      threads.flat_map(&:value).sort_by(&:first).to_h
    end

    def drain(queue, sandbox)
      results = []
      mismatches = 0
      while mismatches < MOST_MISMATCHES && (seeds = queue.pop)
        verdicts = seeds.map { |seed| sandbox.run(program(seed), disabled_passes(seed)).tap { report(seed, _1) } }
        results.concat(seeds.zip(verdicts))
        mismatches += 1 if verdicts.any?(&:mismatch?)
      end
      results
    end

    def report(seed, verdict)
      @out.puts "seed #{seed}: #{verdict.kind}: #{verdict.detail.lines.first}" if verdict.mismatch?
      done = seed - @seeds.first + 1
      @out.puts "#{done} of #{@seeds.size}" if @seeds.is_a?(Range) && (done % PROGRESS_EVERY).zero?
    end

    def failures(tally)
      refusals = tally.too_many_refusals? ? tally.refusals.uniq { |_, verdict| verdict.signature } : []
      (tally.mismatches.to_a + refusals).first(@shrink)
    end

    def show(seed, verdict, sandbox)
      program = program(seed)
      disabled = disabled_passes(seed)
      # Every try at a hang would take the whole of our patience.
      unless verdict.kind == :hung
        program, verdict = shrinker.new(program, verdict) { sandbox.run(_1, disabled) }.shrink
      end
      @out.puts "", "seed #{seed}: #{verdict.kind}: #{verdict.detail}".gsub(/^/, "# ")
      @out.puts "# Run it with PARARUBY_DISABLED_PASSES=#{disabled}" unless disabled.empty?
      @out.puts script(program)
    end
  end
end
