# frozen_string_literal: true

require "fileutils"
require "json"
require "open3"
require "rbconfig"
require "tmpdir"
require_relative "ruby_peers/numo"
require_relative "ruby_peers/plain"

# Runs each side of a benchmark in a new process, and gives its figures. A workload is named by its path below
# bench/, without the ending.
class Runner
  RUBY = [RbConfig.ruby, "-I", File.expand_path("../lib", __dir__)].freeze
  # Each of these would slow or redirect one side.
  UNSET = %w[OPENBLAS_CORETYPE OPENBLAS_L2_SIZE PARARUBY_WORKERS RUBYOPT].to_h { [_1, nil] }.freeze
  RUBY_PEERS = { "numo" => NumoPeer, "plain" => PlainPeer }.freeze

  def self.names(folder) = Dir.glob("*.rb", base: File.join(__dir__, folder)).map { File.basename(_1, ".rb") }

  # `python` and `gems` give a Python that has the peers and a GEM_PATH that has Numo, and are called only if needed.
  def initialize(scale:, python:, gems:)
    @scale = scale
    @find_python = python
    @find_gems = gems
    @figures = {}
    @folder = Dir.mktmpdir("pararuby-bench")
    at_exit { FileUtils.rm_rf(@folder) }
  end

  # ParaRuby's figures, at a multiple of the run's size and with some variables set. Each is measured once.
  def ours(workload, scale = 1, environment = {})
    @figures[[workload, scale, environment]] ||= our_side(workload, sized(scale).merge(environment))
  end

  # ParaRuby's figures and those of NumPy and Numba, whose results must agree with it.
  def beside_python(workload)
    both_sides(workload, sized(1)).tap { @figures[[workload, 1, {}]] = _1.first }
  end

  # The same with an empty kernel cache, and few warm runs.
  def first_calls(workload)
    both_sides(workload, sized(1).merge("PARARUBY_CACHE_DIR" => Dir.mktmpdir("cache", @folder), "BENCH_SECONDS" => "0"))
  end

  # The figures of Numo and plain Ruby, with each time scaled up from the part of the job that was run.
  def ruby_peers(workload)
    name = File.basename(workload)
    RUBY_PEERS.select { |_, peer| peer.singleton_class.method_defined?(name, false) }.to_h do |key, peer|
      part = peer::SCALES.fetch(name)
      figures = json(sized(part).merge("GEM_PATH" => gems), *RUBY, file("ruby_peers/measure.rb"), key,
                     file("#{workload}.rb"))
      check(workload, peer::NAME, figures)
      [peer::NAME, { best: figures[:best] / part, part: }]
    end
  end

  # The time of a loop that only moves as many bytes: see floor/memory_floor.cpp.
  def floor(inputs, bytes, halves_written)
    build = File.expand_path("../build", __dir__)
    output({}, "cmake", "--build", build, "--target", "memory_floor")
    json({}, "#{build}/bench/floor/memory_floor", *[inputs, (bytes * @scale).ceil, halves_written].map(&:to_s))[:best]
  end

  def script(name, *arguments) = json({}, *RUBY, file(name), *arguments)

  # For each of a list of calls, its seconds in ParaRuby, NumPy and Numo, or nil where there is no such call.
  def calls(list)
    File.write(path = File.join(@folder, "calls.json"), JSON.dump(list))
    [json({}, *RUBY, file("calls/measure.rb"), path, "ours"), json({}, python, "-B", file("calls/measure.py"), path),
     json({ "GEM_PATH" => gems }, *RUBY, file("calls/measure.rb"), path, "numo")].transpose
  end

  def peer_versions
    program = "import numba, numpy; print(f'Numba {numba.__version__}, NumPy {numpy.__version__}')"
    output({}, python, "-c", program).chomp
  end

  private

  def python = @python ||= @find_python.call
  def gems = @gems ||= @find_gems.call
  def sized(scale) = { "BENCH_SCALE" => (@scale * scale).to_s }
  def file(name) = File.join(__dir__, name)

  def our_side(workload, environment, *result)
    json(environment, *RUBY, file("measure.rb"), file("#{workload}.rb"), *result)
  end

  def both_sides(workload, environment)
    result = File.join(@folder, "result")
    ours = our_side(workload, environment, result)
    peers = json(environment, python, "-B", file("measure.py"), file("#{workload}.py"), result)
    File.delete(result)
    [ours, peers.transform_keys(&:to_s).each { |peer, figures| check(workload, peer, figures) }]
  end

  def check(workload, peer, figures)
    abort "#{workload}: #{peer}'s result differs from ParaRuby's" unless figures[:agrees]
  end

  def json(environment, *command) = JSON.parse(output(environment, *command), symbolize_names: true)

  def output(environment, *command)
    text, status = Open3.capture2({ **UNSET, "PARARUBY_CACHE_DIR" => "#{@folder}/cache", **environment }, *command)
    status.success? ? text : abort("Failed: #{command.join(" ")}")
  end
end
