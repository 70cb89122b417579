# frozen_string_literal: true

require_relative "gpu_helper"

# An array that is computed again elsewhere must not change.
class SameMathTest < GpuTest
  INSTRUCTION_SETS = { "portable" => nil, "avx2" => "avx2", "avx512" => "avx512vl" }.select do |_, flag|
    flag.nil? || File.read("/proc/cpuinfo").match?(/\b#{flag}\b/)
  end.keys.freeze
  EVERY_FUNCTION = proc do |x|
    size = x.abs
    unit = x.clamp(-1.0, 1.0)
    [Math.sin(x), Math.cos(x), Math.tan(x), Math.asin(unit), Math.acos(unit), Math.atan(x), Math.atan2(x, -2),
     Math.exp(x), Math.sinh(x), Math.cosh(x), Math.tanh(x), Math.asinh(x), Math.acosh(size + 1), Math.atanh(unit),
     Math.log(size), Math.log2(size), Math.log10(size), Math.cbrt(x), Math.hypot(x, 3), Math.erf(x), Math.erfc(x),
     Math.gamma(x % 1 > 0 ? x : size), Math.lgamma(x.clamp(-1e300..)).first, size**1.7, 3**x, Math.ldexp(x, -9)]
  end

  def arguments
    random = Random.new(1)
    sizes = Array.new(1500) { [random.rand(2.0), random.rand(200.0), 2.0**random.rand(-1074.0..1023.0)] }.flatten
    [0.0, 1.0, Float::INFINITY, *sizes].flat_map { [_1, -_1] }.shuffle(random:)
  end

  def bits_of_every_function = ParaRuby.array(arguments).map(&EVERY_FUNCTION).to_a.flatten.pack("d*").unpack("q*")

  def assert_same_bits(expected, actual, where)
    assert_equal 0, expected.zip(actual).count { |one, other| one != other }, "results that differ on #{where}"
  end

  def test_a_gpu_gives_the_bits_of_a_cpu
    assert_same_bits on_cpu { bits_of_every_function }, on_gpu { bits_of_every_function }, "a GPU"
  end

  def test_every_instruction_set_gives_the_same_bits
    expected = on_cpu { bits_of_every_function }
    INSTRUCTION_SETS.each do |name|
      Daemon.run(env: { "PARARUBY_SIMD" => name }) do |daemon|
        assert_same_bits expected, daemon.connect { on_cpu { bits_of_every_function } }, name
      end
    end
  end
end
