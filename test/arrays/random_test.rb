# frozen_string_literal: true

require "helper"

class RandomTest < ParaRubyTest
  on_each_backend

  ONES = (2**64) - 1

  # Random123's known answers for Threefry-2x64-20: the counter and the key, then the output.
  KNOWN = {
    [0, 0, 0, 0] => [0xc2b6e3a8c2c69865, 0x6f81ed42f350084d],
    [ONES, ONES, ONES, ONES] => [0xe02cb7c4d95d277a, 0xd06633d0893b8b68],
    [0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89] =>
      [0x263c7d30bb0f0af1, 0x56be8361d3311526]
  }.freeze

  def test_the_streams_are_those_of_the_published_generator
    rng = ParaRuby::RNG.new(0)

    KNOWN.each { |input, output| assert_equal output, rng.send(:threefry, *input) }
    assert_identical (0xc2b6e3a8c2c69865 >> 11) / (2.0**53), ParaRuby.random(1, seed: 0)[0]
  end

  def test_blocks_and_plain_ruby_agree
    [7, -1, ONES].each do |seed|
      rng = ParaRuby::RNG.new(seed)

      assert_identical Array.new(40) { |i| rng.uniform(i) }, ParaRuby.random(4, 10, seed:).to_a.flatten
      assert_identical Array.new(40) { |i| rng.uniform(-i, 3) }, ParaRuby.tabulate(40) { |i| rng.uniform(-i, 3) }.to_a
      ParaRuby.normal(40, seed:).each.with_index { |value, i| assert_in_delta rng.normal(i), value, 1e-14 }
    end
  end

  def test_the_distributions
    uniform, normal = [ParaRuby.random(50_000, seed: 1, dtype: :float32), ParaRuby.normal(50_000, seed: 1)].map(&:to_a)

    assert(uniform.all?(0.0...1.0))
    assert_in_delta 0.5, uniform.sum / 50_000, 0.01
    assert_in_delta 0.0, normal.sum / 50_000, 0.02
    assert_in_delta 1.0, normal.sum { |x| x * x } / 50_000, 0.03
  end

  def test_seeds
    refute_equal ParaRuby.random(4).to_a, ParaRuby.random(4).to_a
    assert_raises(TypeError) { ParaRuby::RNG.new(1.5) }
    assert_raises(RangeError) { ParaRuby::RNG.new(2**64) }
    assert_raises(ArgumentError) { ParaRuby.random(4, seed: 1, dtype: :int32) }
  end
end
