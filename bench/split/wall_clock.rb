# frozen_string_literal: true

# Prints the wall-clock figures of `rake bench:split`, as one line of JSON for each case.
#
#   ruby -Ilib bench/split/wall_clock.rb PAIR SECONDS
#
# PAIR is gpu for this host's CPUs and GPUs, cpu for two unequal CPU devices, or rehearsal for a few tiny jobs on the
# test driver. Each job is made to take about SECONDS when it is well split.
require "json"
require "pararuby"
require_relative "../meter"
require_relative "workload"

module SplitBench
  # Times jobs through the public API. Settings that are compared take turns, so that they meet the same disturbances.
  class WallClock
    # `slow` and `fast` are the settings that leave each of the two alone. `order` is that of the matrices.
    Plan = Struct.new(:elements, :runs, :sizes, :slow, :fast, :primitives, :costs, :order, keyword_init: true)

    ALL = { runs: 7, primitives: Workload::PRIMITIVES, costs: Workload::COSTS.keys }.freeze
    DEVICES = { slow: { device: :cpu }, fast: { device: :gpu } }.freeze
    PLANS = {
      "cpu" => Plan.new(elements: 2**20, sizes: (2..8).map { 10**_1 }, slow: { split: 0 }, fast: { split: 1 },
                        order: 2048, **ALL),
      "gpu" => Plan.new(elements: 2**24, sizes: (2..9).map { 10**_1 }, order: 8192, **DEVICES, **ALL),
      "rehearsal" => Plan.new(elements: 2**10, runs: 1, sizes: [100], primitives: %i[map], costs: %i[ramped],
                              order: 48, **DEVICES)
    }.freeze
    ESTIMATORS = %i[adaptive sampled].freeze
    # A sweep goes from the fast device alone towards the slow one, until it takes this many times the best so far.
    HOPELESS = 3
    MOST_SLOW_OPERATIONS = 10**11

    def initialize(plan, seconds)
      @plan = plan
      @seconds = seconds
    end

    def each_row
      yield({ table: "devices", names: ParaRuby.devices.map(&:name) })
      steps = calibrated_steps
      yield rates_added(steps)
      yield gemm_rates_added
      @plan.sizes.each { yield automatic(_1) }
      @plan.primitives.product(@plan.costs) do |primitive, costs|
        yield splits(Workload.new(primitive, costs, @plan.elements, steps)).merge(primitive:, costs:)
      end
    end

    private

    def time(job, settings) = ParaRuby.with(progress: false, **settings) { Meter.seconds { job.call } }

    # The median time under each of the settings, after a warm-up.
    def compare(job, all_settings, runs: @plan.runs)
      all_settings.each { |settings| 2.times { time(job, settings) } }
      Array.new(runs) { all_settings.map { time(job, _1) } }.transpose.map { Meter.median(_1) }
    end

    def calibrated_steps
      return 8 unless @seconds.positive?

      3.times.reduce(64) do |steps, _|
        seconds, = compare(Workload.new(:map, :even, @plan.elements, steps), [@plan.fast], runs: 3)
        (steps * @seconds / seconds).ceil.clamp(8..)
      end
    end

    # The slow device gets fewer elements if it would take too long over them all.
    def rates_added(steps)
      job_of = ->(elements) { Workload.new(:map, :even, elements, steps) }
      fast, both = compare(job_of[@plan.elements], [@plan.fast, {}]).map { @plan.elements / _1 }
      elements = @plan.elements / 64
      elements *= 2 while elements < @plan.elements && compare(job_of[elements], [@plan.slow], runs: 1)[0] < @seconds
      { table: "rates", slow: elements / compare(job_of[elements], [@plan.slow])[0], fast:, both: }
    end

    # The slow device has only some of the rows of a large product, or it would take far longer than all the rest.
    def gemm_rates_added
      n = @plan.order
      a, b = [1, 2].map { |seed| ParaRuby.with(device: :cpu) { ParaRuby.random(n, n, seed:) } }
      few_rows = ParaRuby.with(device: :cpu) { a[0...[n, MOST_SLOW_OPERATIONS / (2 * n * n)].min].compute }
      slow, fast, both = gemm_rates(few_rows, b, [@plan.slow]) + gemm_rates(a, b, [@plan.fast, {}])
      { table: "gemm", order: n, slow:, fast:, both: }
    end

    def gemm_rates(a, b, all_settings)
      compare(-> { a.matmul(b).compute.free }, all_settings, runs: [@plan.runs, 5].min)
        .map { 2.0 * a.size * @plan.order / _1 }
    end

    def automatic(elements)
      job = -> { ParaRuby.range(elements).map { |i| Math.sqrt(i) }.sum }
      runs = @plan.runs * (elements <= 10**6 ? 15 : 1)
      cpu, gpu, auto = compare(job, [@plan.slow, @plan.fast, {}], runs:)
      { table: "auto", elements:, cpu:, gpu:, auto: }
    end

    def splits(job)
      sweep = sweep_of(job)
      splits = [sweep.min_by(&:last).first, *ESTIMATORS]
      check_results(job, splits)
      alone = busy_seconds(job, 1)
      best, *others = splits.zip(compare(job, splits.map { { split: _1 } })).map do |split, seconds|
        { split:, seconds:, share: busy_seconds(job, split) / alone }
      end
      { table: "splits", sweep: sweep.sort, best:, **ESTIMATORS.zip(others).to_h }
    end

    # Steps of 10%, and then halved steps around the best so far, down to 0.16%.
    def sweep_of(job)
      [0.5, 1].each { time(job, { split: _1 }) }
      times = {}
      10.downto(0) do |tenths|
        break if (times[tenths / 10.0] = time(job, { split: tenths / 10.0 })) > HOPELESS * times.values.min
      end
      (1..6).each { refine(job, times, 0.1 / (2**_1)) }
      times
    end

    def refine(job, times, step)
      best = times.min_by(&:last).first
      [best - step, best, best + step].grep(0.0..1.0) do |split|
        times[split] = [time(job, { split: }), *times[split]].min
      end
    end

    def check_results(job, splits)
      expected = ParaRuby.with(split: 1) { job.call }
      wrong = splits.find { |split| ParaRuby.with(split:) { job.call } != expected }
      abort "#{job} gives another result with split: #{wrong.inspect}" if wrong
    end

    # Of the fast device. As a part of what it needs alone, this is its share of the work.
    def busy_seconds(job, split)
      ParaRuby.profile { time(job, { split: }) }.devices.drop(1).sum(&:seconds)
    end
  end
end

pair, seconds = ARGV
$stdout.sync = true
worker = ParaRuby.const_get(:Native)::Testing.unequal_devices if pair == "cpu"
ParaRuby.const_get(:Settings).with({ worker: }) do
  SplitBench::WallClock.new(SplitBench::WallClock::PLANS.fetch(pair), Float(seconds)).each_row { puts _1.to_json }
end
