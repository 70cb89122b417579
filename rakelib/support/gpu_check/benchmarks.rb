# frozen_string_literal: true

require "rbconfig"
require_relative "../jobs"
require_relative "report"

module GpuCheck
  # ParaRuby beside the card's own ceilings and its peers: a process for each side, one after another, on one card.
  class Benchmarks
    # `targets` has the share of each reference's speed to reach. Results may differ by `tolerance`.
    Row = Struct.new(:name, :file, :targets, :tolerance) { alias_method :to_s, :name }

    COPY = "device-to-device copy"
    CUB = "CUB's sum"
    SORT = "CUB's sort"
    BLAS = "cuBLAS"
    BUS = "pinned transfers"
    # The program in bench/gpu/references that measures each, and what it is asked for. The others are in peers.py.
    REFERENCES = { COPY => %w[memory copy], BUS => %w[memory transfer], CUB => %w[cub sum], SORT => %w[cub sort],
                   BLAS => %w[cublas gemm] }.freeze
    ARRAY_PEERS = { "CuPy" => 3, "torch.compile" => 1 }.freeze
    # It fuses multiplies and adds, which moves the edges of a picture, so only the totals can be compared.
    NUMBA = "numba-cuda"
    NUMBA_TOLERANCE = 1e-4
    # Rows that stand for many programs come first, and those with slow peers last.
    ROWS = [
      Row.new("map", "workloads/axpy.rb", { COPY => 0.9 }, 0),
      Row.new("sum", "gpu/workloads/sum.rb", { COPY => 0.9 }, 0),
      Row.new("mandelbrot", "workloads/mandelbrot.rb", { NUMBA => 1 }, 0),
      Row.new("small_steps", "gpu/workloads/small_steps.rb", { "CuPy" => 2 }, 1e-12),
      *%w[scan stencil].map { Row.new(_1, "gpu/workloads/#{_1}.rb", { COPY => 0.8 }, 0) },
      *%w[select histogram].map { Row.new(_1, "workloads/#{_1}.rb", { "CuPy" => 1 }, 1e-12) },
      *%w[segment_sum matrix_product difference_max].map { Row.new(_1, "gpu/workloads/#{_1}.rb", { CUB => 0.85 }, 0) },
      Row.new("sort", "workloads/sort.rb", { SORT => 0.95 }, 0),
      Row.new("gemm", "gpu/workloads/gemm.rb", { BLAS => 0.95 }, 1e-10),
      Row.new("gemm_float32", "gpu/workloads/gemm_float32.rb", { BLAS => 0.95 }, 1e-4),
      Row.new("streamed_map", "gpu/workloads/streamed_map.rb", { BUS => 0.85 }, 0),
      Row.new("nbody", "workloads/nbody.rb", { NUMBA => 1 }, 0),
      Row.new("ray_tracer", "programs/ray_tracer.rb", { NUMBA => 1 }, 0),
      *%w[distance black_scholes].map { Row.new(_1, "workloads/#{_1}.rb", ARRAY_PEERS, 1e-10) }
    ].freeze

    RUNS = 20
    # Gigabytes of data put a launch's overhead and the cache out of the picture. CuPy's temporaries need the room.
    LARGEST_SCALE = 8
    MEMORY_PER_SCALE = 4e9
    REHEARSAL_SCALE = 0.0005

    def initialize(shell, report, card, folder)
      @shell = shell
      @report = report
      @card = card
      @folder = folder
    end

    def run(names = nil)
      rows = GpuCheck.chosen(ROWS, names, "row")
      programs = rows.flat_map { _1.targets.keys }.filter_map { REFERENCES.dig(_1, 0) }.uniq
      @built = Jobs.map(programs) { |name| name if @report.step("#{name}.cu") { build(name) } }
      rows.each do |row|
        ours = nil
        @report.step(row.name) { describe(ours = our_side(row)) }
        row.targets.each do |reference, target|
          @report.step("#{row.name} against #{reference}") { compare(row, ours, reference, target) }
        end
      end
    end

    private

    def build(name)
      @shell.run("nvcc", "-O2", "-std=c++17", "-arch=#{@card.emulated ? "sm_90" : "native"}",
                 "-o", "#{@folder}/#{name}", "bench/gpu/references/#{name}.cu", *("-lcublas" if name == "cublas"),
                 *toolkit_libraries.flat_map { ["-Xlinker", "-rpath=#{_1}"] })
      "compiled"
    rescue Setback => e
      raise unless @card.emulated && e.verdict == "NOT RUN"

      raise Setback.new(Report::LEFT_OUT, e.message)
    end

    # The system's loader may not know of the toolkit.
    def toolkit_libraries
      nvcc = ENV.fetch("PATH", "").split(":").map { File.join(_1, "nvcc") }.find { File.executable?(_1) }
      nvcc ? %w[lib64 lib].map { File.expand_path("../../#{_1}", File.realpath(nvcc)) } : []
    end

    def scaled
      scale = @card.emulated ? REHEARSAL_SCALE : (@card.memory / MEMORY_PER_SCALE).floor.clamp(1, LARGEST_SCALE)
      { "BENCH_SCALE" => scale.to_s }
    end

    def our_side(row)
      figures = @shell.figures(RbConfig.ruby, "-Ilib", "bench/gpu/measure.rb", "bench/#{row.file}",
                               @card.emulated ? 1 : RUNS, environment: scaled)
      figures.tap { check_agreement(_1[:summary], _1[:cpu_summary], row.tolerance, "the CPU") }
    end

    def describe(ours)
      amount, unit = ours[:operations] ? [ours[:operations], "GFLOP/s"] : [ours[:bytes], "GB/s"]
      seconds = ours[:seconds]
      speed = format(" in %<ms>.3f ms, %<rate>.0f #{unit}", ms: seconds * 1e3, rate: amount / seconds / 1e9)
      "#{ours[:size]} elements#{speed unless @card.emulated}; the result agrees with the CPU's"
    end

    def compare(row, ours, reference, target)
      raise Setback.new(Report::LEFT_OUT, "it needs a card") if @card.emulated
      raise Setback.new("NOT RUN", "ParaRuby's side has no figure") unless ours

      theirs = REFERENCES.key?(reference) ? reference_side(ours, reference) : peer_side(row, ours, reference)
      ratio = theirs[:seconds] / ours[:seconds]
      format("%<ratio>.2f times its speed (%<ms>.3f ms%<version>s); the target of %<target>s is %<verdict>s",
             ratio:, ms: theirs[:seconds] * 1e3, version: theirs[:version]&.then { ", version #{_1}" }, target:,
             verdict: ratio >= target ? "met" : "MISSED")
    end

    def peer_side(row, ours, peer)
      theirs = @shell.figures(ENV.fetch("PYTHON", "python3"), "-B", "bench/gpu/peers.py", peer, row.name, ours[:size],
                              RUNS, environment: scaled)
      summaries = [ours, theirs].map { peer == NUMBA ? _1[:summary].take(1) : _1[:summary] }
      check_agreement(*summaries, peer == NUMBA ? NUMBA_TOLERANCE : row.tolerance, peer)
      theirs
    end

    def reference_side(ours, reference)
      program, work = REFERENCES.fetch(reference)
      raise Setback.new("NOT RUN", "#{program}.cu was not built") unless @built.include?(program)

      @shell.figures("#{@folder}/#{program}", work, ours[:dtype], ours[:bytes], RUNS)
    end

    def check_agreement(ours, theirs, tolerance, other)
      return if ours.size == theirs.size && ours.zip(theirs).all? { |a, b| (a - b).abs <= tolerance * (1 + b.abs) }

      raise Setback.new("FAILED", "the result differs from that of #{other}: #{ours.first(4)}, #{theirs.first(4)}")
    end
  end
end
