# frozen_string_literal: true

# `rake gpu:compile`. Each primitive runs once on the test driver, which hands its source to the real NVRTC too.
require "helper"
require "support/cuda_driver"

class NvrtcCheck < ParaRubyTest
  FOLDER = ENV.fetch("TEST_CUDA_NVRTC")
  # What a multiprocessor has: bytes of shared memory, and room for blocks of 256 threads.
  CARDS = { "sm_70" => [96 * 1024, 8], "sm_75" => [64 * 1024, 4], "sm_90" => [228 * 1024, 8] }.freeze
  # Two blocks, so that one can load while the other computes.
  LEAST_OCCUPANCY = 25
  # NVRTC's own cache would spare it the assembler, and so the log.
  ENV.update({ **CudaDriver.env, "PARARUBY_CACHE_DIR" => File.join(FOLDER, "cache"), "CUDA_CACHE_DISABLE" => "1" })
  # Some sources keep NVRTC busy for ever, and nothing interrupts it. The newest one in the folder is then to blame.
  Process.setrlimit(:CPU, 300)

  ARRAYS = %i[int8 int32 int64 uint64 float32 float64].to_h { [_1, ParaRuby.array([*1..100], dtype: _1)] }
  FLOATS = ARRAYS[:float64]
  INTEGERS = ARRAYS[:int64]
  MATH = %i[sqrt acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp gamma log log10 log2 sin sinh tan
            tanh].freeze

  # The block gives a value or an array. With `wide`, it must read its columns 16 bytes at a time. `code` names a
  # further check of its machine code for an H100.
  def self.primitive(name, wide: false, code: nil, &work)
    define_method("test_#{name}") do
      stems = sources_of(File.join(FOLDER, name), &work).map { _1.delete_suffix(".cu") }
      refute_empty stems, "it compiled nothing"
      assembly = stems.map { Open3.capture2e(ENV.fetch("NVDISASM"), "--print-code", "#{_1}.sm_90.cubin").first }.join
      check(name, stems, assembly, wide)
      send(code, assembly) if code
    end
  end

  def self.escape_time(x, y, limit)
    cr, ci = x / 4.0 - 2, y / 4.0 - 1.25
    zr = zi = 0.0
    n = 0
    zr, zi, n = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci, n + 1 while n < limit && zr * zr + zi * zi <= 4.0
    n
  end

  primitive("map", wide: true) { FLOATS * 2.0 + FLOATS.map { |x| x - 1 }.compute }
  primitive("map_float32", wide: true) { ARRAYS[:float32].map { |x| x * x + 1 } }
  primitive("map_float32_roots", code: :assert_all_float32) do
    ARRAYS[:float32].map { |x| [Math.sqrt(x.abs), x.floor, x.ceil, x.round, x.truncate] }
  end
  primitive("map_integer", wide: true) { INTEGERS.map { |n| (n * n + 7) % 1_000_003 + n / 3 + (n << 2) } }
  primitive("map_tuples", wide: true) { INTEGERS.zip(FLOATS).map { |n, x| [x / n, n.even?] } }
  primitive("cast", wide: true) { INTEGERS.cast(:int16) }
  primitive("tabulate") { ParaRuby.tabulate(10, 10) { |y, x| y * 0.5 + x } }
  primitive("gather") { ParaRuby.tabulate(100) { |i| FLOATS[99 - i] } }
  primitive("random") { ParaRuby.random(100, seed: 1) }
  primitive("random_float32") { ParaRuby.random(100, seed: 1, dtype: :float32) }
  primitive("normal") { ParaRuby.normal(100, seed: 1) }

  ARRAYS.each { |dtype, array| primitive("sum_#{dtype}", wide: true) { array.sum } }
  %i[int64 float32 float64].product(%i[min max]) do |dtype, reduction|
    primitive("#{reduction}_#{dtype}", wide: true) { ARRAYS[dtype].public_send(reduction) }
  end
  primitive("mean", wide: true) { (FLOATS * 3).mean }
  primitive("count", wide: true) { FLOATS.count { |x| x > 50 } }
  primitive("distance", wide: true) { ((FLOATS - ARRAYS[:float32])**2).sum }

  primitive("reduce", wide: true) { INTEGERS.reduce { |a, b| b.zero? ? a : b } }
  primitive("reduce_difference_max", wide: true) do
    ARRAYS[:int32].map { |step| [step, step] }.reduce { |(s, m), (t, n)| [s + t, [m, s + n].max] }
  end
  primitive("reduce_segment_sum", wide: true) do
    ARRAYS[:int32].map { |x| [x, x, x, x] }.reduce do |(s, p, q, m), (t, u, v, n)|
      [s + t, [p, s + u].max, [v, q + t].max, [m, n, q + u].max]
    end
  end
  primitive("reduce_matrix_product", wide: true) do
    columns = [1.0, 0.0, 0.0, 1.0].map { ParaRuby.array([_1] * 100) }
    columns.first.zip(*columns.drop(1)).reduce do |(a, b, c, d), (e, f, g, h)|
      [a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h]
    end
  end
  primitive("reduce_modular_product", wide: true) do
    prime = 1_000_000_007
    INTEGERS.map { |n| [n % prime, 1, 1, 0] }.reduce(check: false) do |(a, b, c, d), (e, f, g, h)|
      [(a * e + b * g) % prime, (a * f + b * h) % prime, (c * e + d * g) % prime, (c * f + d * h) % prime]
    end
  end
  primitive("reduce_with_a_loop") { INTEGERS.reduce { |a, b| a.gcd(b) } }

  %i[int64 float32 float64].each { |dtype| primitive("cumsum_#{dtype}", wide: true) { ARRAYS[dtype].cumsum } }
  primitive("cumsum_int32") { ARRAYS[:int32].cumsum } # its stores are the wide ones
  primitive("scan", wide: true) { INTEGERS.scan(check: false) { |a, b| b.zero? ? a : b } }
  primitive("scan_matrix_product", wide: true) do
    columns = [1.0, 0.0, 0.0, 1.0].map { ParaRuby.array([_1] * 100) }
    columns.first.zip(*columns.drop(1)).scan(check: false) do |(a, b, c, d), (e, f, g, h)|
      [a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h]
    end
  end
  primitive("scan_hash") do
    INTEGERS.map { |n| [n, 31] }.scan(check: false) { |(h, p), (g, q)| [(h * q + g) % 1_000_003, p * q % 1_000_003] }
  end
  primitive("scan_with_a_loop") { INTEGERS.scan(check: false) { |a, b| a.gcd(b) } }
  primitive("segmented_scan") { FLOATS.segmented_scan(ParaRuby.array([0, 30, 100]), check: false) { |a, b| a + b } }

  primitive("select") { FLOATS.select { |x| x < 50 }.to_a }
  primitive("select_tuples") { ARRAYS[:int8].zip(ARRAYS[:float32]).select { |n, _| n.odd? }.to_a }
  primitive("select_with_a_loop") { INTEGERS.select { |n| n.gcd(30) == 1 }.to_a }
  primitive("bincount", wide: true) { ARRAYS[:int32].bincount(101) }
  primitive("histogram", wide: true) { FLOATS.histogram(256, range: 0.0..100.0) }

  primitive("stencil_1d") { ARRAYS[:float32].stencil(boundary: 0) { |g| g[-1] + g[0] + g[1] } }
  primitive("stencil_2d") do
    FLOATS.reshape(10, 10).stencil(boundary: :clamp) { |g| g[-1, 0] + g[1, 0] + g[0, -1] + g[0, 1] - 4 * g[0, 0] }
  end
  primitive("stencil_3d") do
    FLOATS.reshape(4, 5, 5).stencil(boundary: :wrap) do |g|
      g[-1, 0, 0] + g[1, 0, 0] + g[0, -1, 0] + g[0, 1, 0] + g[0, 0, -1] + g[0, 0, 1] - 6 * g[0, 0, 0]
    end
  end
  primitive("stencil_reduced") { FLOATS.stencil(boundary: :clamp) { |g| (g[1] - g[0]).abs }.max }
  primitive("sum_along_an_axis") { FLOATS.reshape(10, 10).sum(axis: 0) }

  primitive("loop_mandelbrot", code: :assert_no_polls) { ParaRuby.tabulate(10, 10) { |y, x| escape_time(x, y, 500) } }
  primitive("loop_mandelbrot_unbounded", code: :assert_polls_in_strips) do
    limit = 500
    ParaRuby.tabulate(10, 10) { |y, x| escape_time(x, y, limit) }
  end
  primitive("loop_collatz") do
    INTEGERS.map do |n|
      steps = 0
      n, steps = n.even? ? n / 2 : 3 * n + 1, steps + 1 while n > 1
      steps
    end.max
  end
  primitive("loop_over_a_capture") { FLOATS.map { |x| (0...100).sum { |j| 1 / Math.sqrt(x + FLOATS[j]) } }.sum }
  primitive("scratch") do
    INTEGERS.map do |n|
      counts = Array.new(10, 0)
      n.times { |i| counts[i * i % 10] += 1 }
      counts[n % 10]
    end
  end

  MATH.each do |name|
    function = Math.method(name)
    arguments = ParaRuby.array([name == :acosh ? 1.5 : 0.5] * 100)
    primitive("math_#{name}") { arguments.map(&function) }
  end
  primitive("math_of_two") { FLOATS.map { |x| Math.atan2(x, 2) + Math.hypot(x, 2) + x**1.5 + x % 0.7 } }
  primitive("math_of_parts") { FLOATS.map { |x| Math.lgamma(x).first + Math.frexp(x).first + Math.log(x, 3) } }
  primitive("math_float32") { ARRAYS[:float32].map { |x| Math.exp(-x) + Math.log(x) + Math.sin(x) } }
  primitive("math_reduced") { FLOATS.sum { |x| Math.log(x) * Math.exp(-x) * Math.erfc(x / Math.sqrt(2)) } }

  private

  # In a process and a folder of its own, since primitives share kernels and each is compiled only once.
  def sources_of(folder, &)
    Dir.mkdir(folder)
    child = fork do
      ENV["TEST_CUDA_NVRTC"] = folder
      ParaRuby.with(device: :gpu, &)
      exit!(true)
    rescue StandardError => e
      warn e.full_message
      exit!(1)
    end
    assert_predicate Process.wait2(child).last, :success?
    Dir["#{folder}/*.cu"]
  end

  def check(name, stems, assembly, wide)
    logs = CARDS.keys.to_h { |card| [card, stems.flat_map { Dir["#{_1}.#{card}.log"] }.map { File.read(_1) }.join] }
    logs.delete_if { |_, log| log.empty? }
    File.write("#{FOLDER}/#{name}.txt", "#{name.ljust(26)} #{summary(assembly, logs)}\n")

    assert_equal 2, logs.size
    logs.each do |card, log|
      assert_equal [0], figures(log, /(\d+) bytes spill/).uniq, "#{stems.join(" ")} on #{card}:\n#{log}"
      assert_operator occupancy(log, card), :>=, LEAST_OCCUPANCY, "#{stems.join(" ")}:\n#{log}"
    end
    assert_includes widths(assembly, "LDG"), 16, stems.join(" ") if wide
  end

  def assert_all_float32(assembly)
    assert_match(/MUFU\.RSQ/, assembly)
    assert_empty assembly.scan(/\b(?:D(?:ADD|MUL|FMA|SETP)|\S*\.F64)\b/).uniq
  end

  # A poll sleeps, and nothing else in a map does.
  def assert_no_polls(assembly)
    refute_match(/NANOSLEEP/, assembly)
    assert_operator instructions_in_a_turn(assembly), :<=, 15
  end

  def assert_polls_in_strips(assembly)
    assert_match(/NANOSLEEP/, assembly)
    assert_operator instructions_in_a_turn(assembly), :<=, 15
  end

  # Mandelbrot compares float64 once in a turn. Only unrolled turns count, so there must be some.
  def instructions_in_a_turn(assembly)
    lines = assembly.lines.grep(%r{/\*\h{4}\*/})
    lengths = lines.each_index.select { lines[_1].include?("DSETP.GTU") }.each_cons(2).map { |a, b| b - a }
    lengths.sort.fetch(lengths.size / 2)
  end

  def summary(assembly, logs)
    targets = logs.map do |card, log|
      "#{card}: #{figures(log, /Used (\d+) registers/).max} registers, #{occupancy(log, card)}% occupancy"
    end
    [*targets, "loads #{widths(assembly, "LDG")}", "stores #{widths(assembly, "STG")}",
     "#{figures(logs["sm_90"], /took (\d+) ms/).sum} ms"].join("; ")
  end

  def figures(log, pattern) = log.scan(pattern).flatten.map(&:to_i)

  # In bytes, of the accesses to global memory.
  def widths(assembly, operation)
    assembly.scan(/\b#{operation}\.E(?:\.[US]?(\d+))?/).map { |bits,| (bits || 32).to_i / 8 }.uniq.sort
  end

  # The lowest of the log's kernels: the percentage of a multiprocessor's blocks that can run at once. It has 65,536
  # registers, which a thread takes 8 at a time, and keeps up to 1 KiB of shared memory for each block.
  def occupancy(log, card)
    shared_bytes, blocks = CARDS.fetch(card)
    log.scan(/Used (\d+) registers(?:.* (\d+) bytes smem)?/).map do |registers, shared|
      by_registers = 65_536 / (256 * 8 * registers.to_i.fdiv(8).ceil)
      100 * [blocks, by_registers, shared_bytes / (shared.to_i + 1024)].min / blocks
    end.min
  end
end
