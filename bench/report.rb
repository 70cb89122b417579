# frozen_string_literal: true

require "etc"
require_relative "chart"
require_relative "markdown"
require_relative "meter"
require_relative "runner"

# The tables of docs/reference/performance.md and docs/internals/benchmarks.md. Each public method measures some, prints
# their rows as they come, and gives their text by the name of its place in those pages.
class Report
  include Markdown

  WORKLOADS = Runner.names("workloads").freeze
  PROGRAMS = Runner.names("programs").freeze
  LOOPS = Runner.names("loops").freeze
  OVERHEADS = %w[first_call small_call require_time range_memory primitive_memory].freeze
  # Of the workloads that memory limits: the inputs, the bytes of each, and the halves of that which are written.
  TRAFFIC = { "axpy" => [2, 4e8, 2], "cumsum" => [1, 4e8, 2], "difference_max" => [1, 4e8, 0],
              "distance" => [2, 4e8, 0], "histogram" => [1, 4e8, 0], "select" => [1, 4e8, 1] }.freeze
  BASE_MEMORY = 200_000_000

  def initialize(runner)
    @runner = runner
    @ratios = {}
    @floors = {}
  end

  def workloads(names)
    headings = ["Workload", "ParaRuby", "Fastest peer", "Speed-up", "Target", "Other peers", "Numo", "Plain Ruby"]
    speeds, targets = split_off_targets(printed(headings, names) { |name| workload(name) })
    memory = printed(["Workload", "Peak memory", "Inputs and result", "Limit"], names) do |name|
      ["`#{name}`", *memory_cells(@runner.ours("workloads/#{name}"))]
    end
    headings = ["Workload", "ParaRuby", "Only moving its bytes", "What the target allows"]
    floors = printed(headings, @floors.keys) { |name| ["`#{name}`", *@floors[name].map { duration(_1) }] }
    { "workloads" => "#{speeds}\n\n#{say(machine)}", "workload targets" => targets,
      "workload memory" => memory, "floors" => floors }
  end

  def chart = Chart.new(@ratios).to_svg

  def overheads(names)
    memory, times = names.partition { _1.end_with?("_memory") }.map do |part|
      printed(%w[Overhead ParaRuby Against Target], part) { |name| ["`#{name}`", *send(name)] }
    end
    ["overheads", "overhead targets"].zip(split_off_targets(times)).to_h.merge("overhead memory" => memory)
  end

  # By medians, which include garbage collection.
  def loops(names)
    speed_ups = []
    text = printed(["Loop", "ParaRuby", "The whole loop in Numba", "Speed-up"], names) do |name|
      ours, peers = @runner.beside_python("loops/#{name}")
      theirs = peers.values.map { _1[:median] }.min
      ["`#{name}`", duration(ours[:median]), duration(theirs), ratio(speed_ups.push(theirs / ours[:median]).last)]
    end
    puts mean = "The geometric mean is #{ratio(Meter.geometric_mean(speed_ups))}."
    { "loops" => "#{text}\n\n#{mean}" }
  end

  def programs(names)
    text = printed(["Program", "ParaRuby", "Fastest peer", "Speed-up", "Target", "Other peers"], names) do |name|
      ["`#{name}`", *speed_cells(*@runner.beside_python("programs/#{name}"))]
    end
    ["programs", "program targets"].zip(split_off_targets(text)).to_h
  end

  def growth(names)
    headings = ["Workload", "Time at a tenth", "At its size", "At ten times", "Peak memory at a tenth", "At its size",
                "At ten times"]
    { "growth" => printed(headings, names) { |name| ["`#{name}`", *growth_cells("workloads/#{name}")] } }
  end

  # `variants` has the variables to set for each heading.
  def variants(names, variants)
    text = printed(["Workload", "ParaRuby", *variants.keys], names) do |name|
      usual = @runner.ours("workloads/#{name}")
      others = variants.values.map do |environment|
        figures = @runner.ours("workloads/#{name}", 1, environment)
        beside(figures[:best], usual[:best]) + (figures[:checksum] == usual[:checksum] ? "" : ", other bits")
      end
      ["`#{name}`", duration(usual[:best]), *others]
    end
    { "variants" => text }
  end

  private

  def say(text) = text.tap { puts text, "" }

  def printed(headings, names)
    puts table(headings, [])
    rows = names.map { |name| yield(name).tap { puts "| #{_1.join(" | ")} |" } }
    puts
    table(headings, rows)
  end

  def machine
    "#{File.read("/proc/cpuinfo")[/^model name\s*: (.*)/, 1]}, #{Etc.nprocessors} cores; Ruby #{RUBY_VERSION}, " \
      "#{@runner.peer_versions}. All sides' results agree. A time marked ~ is scaled up from a smaller job."
  end

  def workload(name)
    ours, peers = @runner.beside_python("workloads/#{name}")
    note_floor(name, ours, peers) if TRAFFIC.key?(name)
    ruby_peers = @runner.ruby_peers("workloads/#{name}")
    @ratios[name] = [ours[:target], peers.merge(ruby_peers).transform_values { _1[:best] / ours[:best] }]
    ruby_cells = Runner::RUBY_PEERS.values.map do |peer|
      ruby_peers[peer::NAME]&.then { "#{"~" if _1[:part] < 1}#{beside(_1[:best], ours[:best])}" }
    end
    ["`#{name}`", *speed_cells(ours, peers), *ruby_cells]
  end

  def note_floor(name, ours, peers)
    @floors[name] = [ours[:best], @runner.floor(*TRAFFIC[name]), peers.values.map { _1[:best] }.min / ours[:target]]
  end

  # The target is held against the fastest peer.
  def speed_cells(ours, peers)
    (fastest, time), *others = peers.transform_values { _1[:best] }.sort_by(&:last)
    speed_up = time / ours[:best]
    [duration(ours[:best]), "#{fastest}, #{duration(time)}", ratio(speed_up),
     "#{ours[:target]}, #{verdict(speed_up >= ours[:target])}",
     others.map { |peer, theirs| "#{peer} #{beside(theirs, ours[:best])}" }.join("; ")]
  end

  def growth_cells(workload)
    usual = @runner.ours(workload)
    fits = 10 * usual[:peak] < 0.8 * File.read("/proc/meminfo")[/^MemAvailable:\s*(\d+)/, 1].to_i * 1024
    sizes = [@runner.ours(workload, 0.1), usual, (@runner.ours(workload, 10) if fits)]
    times = sizes.map do |figures|
      next "too large" unless figures

      figures.equal?(usual) ? duration(usual[:best]) : beside(figures[:best], usual[:best])
    end
    [*times, *sizes.map { _1 && "#{megabytes(_1[:peak])}#{", MISSED" if _1[:peak] > memory_limit(_1)}" }]
  end

  # What the first call takes beyond a warm one.
  def first_call
    rounds = Array.new(2) { @runner.first_calls("workloads/mandelbrot").then { |ours, peers| [ours, peers["Numba"]] } }
    ours, numba = rounds.transpose.map { |side| side.map { _1[:first] - _1[:best] }.min }
    overhead_cells(ours, "Numba", numba, ours <= numba / 3)
  end

  def small_call
    ours, plain = @runner.script("overheads/small_call.rb").values_at(:pararuby, :ruby)
    overhead_cells(ours, "a Ruby Array", plain, ours <= plain)
  end

  def require_time
    ours, bare = [["-rpararuby"], []].map do |options|
      command = [Runner::UNSET, *Runner::RUBY, *options, "-e", "1"]
      Array.new(20) { Meter.seconds { system(*command, exception: true) } }.min
    end
    overhead_cells(ours, "`ruby -e 1`", bare, ours <= 2 * bare)
  end

  def range_memory
    peak = @runner.script("overheads/range_memory.rb")[:peak]
    [megabytes(peak), megabytes(BASE_MEMORY), verdict(peak <= BASE_MEMORY)]
  end

  # Shows the primitive that comes nearest to its limit, and names all that pass theirs.
  def primitive_memory
    script = "overheads/primitive_memory.rb"
    all = @runner.script(script).to_h { [_1, @runner.script(script, _1)] }
    name, worst = all.max_by { |_, figures| figures[:peak] / memory_limit(figures) }
    missed = all.select { |_, figures| figures[:peak] > memory_limit(figures) }.keys
    ["#{megabytes(worst[:peak])} for `#{name}`, the nearest of #{all.size} to its limit",
     megabytes(memory_limit(worst)), [verdict(missed.empty?), *missed].join(", ")]
  end

  def overhead_cells(ours, peer, theirs, met) = [duration(ours), "#{peer}, #{duration(theirs)}", verdict(met)]

  def memory_cells(figures)
    limit = memory_limit(figures)
    [megabytes(figures[:peak]), megabytes(figures[:data]), "#{megabytes(limit)}, #{verdict(figures[:peak] <= limit)}"]
  end

  def memory_limit(figures) = 1.2 * figures[:data] + figures[:spare] + BASE_MEMORY
  def beside(time, other) = "#{duration(time)} (#{ratio(time / other)})"
  def verdict(met) = met ? "met" : "MISSED"
end
