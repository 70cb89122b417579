# frozen_string_literal: true

require "helper"

# What docs/reference/limits.md states. Where it costs no compilation, the limit itself is shown to work.
class LimitsTest < ParaRubyTest
  def three = ParaRuby.range(3)

  def nested(levels, innermost) = levels.times.inject(innermost) { |inner, _| [inner] }

  # Far too many members to visit, in a few bytes.
  def doubled(levels, innermost) = levels.times.inject(innermost) { |inner, _| [inner, inner] }

  def map(source) = three.map(&instance_eval(format("proc { |x| %s }", source)))

  def assert_too_large(pattern, source) = assert_error(ParaRuby::CompileError, pattern) { map(source) }

  def test_dimensions
    assert_equal 32, ParaRuby.array(nested(32, 1)).ndim
    [-> { ParaRuby.zeros([1] * 33) }, -> { three.reshape(3, *[1] * 32) }, -> { ParaRuby.array(nested(33, 1)) }]
      .each { assert_error(ParaRuby::ShapeError, /more than 32 dimensions/, &_1) }
  end

  def test_elements
    assert_equal (2**63) - 1, ParaRuby.range((2**63) - 1).size
    assert_error(ParaRuby::ShapeError, /more elements than 64 bits/) { ParaRuby.zeros(2**32, 2**31) }
  end

  def test_the_width_of_a_tuple
    assert_equal 1024, three.zip(*[three] * 1023).dtype.size
    [-> { three.zip(*[three] * 1024) }, -> { 60.times.inject(three) { |array, _| array.zip(array) } },
     -> { ParaRuby.zeros(1, dtype: [:int8] * 1025) }, -> { ParaRuby.zeros(1, dtype: doubled(31, :int8)) }]
      .each { assert_error(ArgumentError, /at most 1024 numbers/, &_1) }
  end

  def test_the_depth_of_a_tuple
    deepest = ParaRuby.array([nested(32, 1)], dtype: nested(32, :int8))

    assert_equal [nested(32, 1)], Marshal.load(Marshal.dump(deepest)).to_a
    [-> { deepest.zip }, -> { ParaRuby.zeros(1, dtype: nested(33, :int8)) }]
      .each { assert_error(ArgumentError, /at most 32 deep/, &_1) }
  end

  def test_an_array_that_contains_itself
    endless = [].tap { _1.push(_1, _1) }

    assert_error(ParaRuby::ShapeError, /contains itself/) { ParaRuby.array(endless) }
    assert_error(ParaRuby::ShapeError, /contains itself/) { ParaRuby.full(1, value: endless) }
    assert_error(ArgumentError, /at most 32 deep/) { ParaRuby.zeros(1, dtype: endless) }
  end

  def test_the_tuples_of_a_block
    assert_equal 512, map("[#{"x, " * 512}]").dtype.size
    assert_too_large(/over 512 values/, "[#{"x, " * 513}]")
    assert_too_large(/16 levels/, "#{"[" * 18}x#{"]" * 18}")
  end

  def test_the_arrays_of_a_block
    @numbers = [*0..1024]
    @arrays = (0..512).to_h { [_1, ParaRuby.array([_1])] }
    local = "a = Array.new(16_384, 0); a[x] = 1; x += a[1]\n"

    assert_equal :int64, map("#{local * 4}x").dtype
    assert_too_large(/at most 16384/, local.sub("384", "385"))
    assert_too_large(/over 65536 entries/, "#{local * 5}x")
    assert_too_large(/over 1024/, "(0..1024).map { |i| i * x }.sum")
    assert_too_large(/over 512 columns/, @arrays.keys.map { "@arrays[#{_1}][x]" }.join(" + "))
  end

  def test_nesting
    loops = ->(count) { "y = 0\n#{"while y < x\n" * count}y += 1\n#{"end\n" * count}y" }

    assert_equal :int64, map(loops.call(60)).dtype
    assert_too_large(/over 250 levels/, loops.call(70))
  end

  def test_inlining
    calls = ->(count) { "#{"x.then { |x| " * count}x#{" }" * count}" }

    assert_equal :int64, map(calls.call(47)).dtype
    assert_too_large(/nested over 48 deep/, calls.call(48))
  end

  def test_results_that_no_memory_holds
    [2**50, 2**62].each do |size|
      huge = ParaRuby.range(size)
      [-> { huge.compute }, -> { huge.to_a }, -> { huge.to_binary }, -> { huge.sort.compute }, -> { huge.argsort[0] },
       -> { huge.cumsum.compute }, -> { three.bincount(size).first }, -> { three.map { huge[_1] }.to_a }]
        .each { assert_raises(ParaRuby::OutOfMemory, &_1) }
    end
  end

  def test_nested_arrays_that_no_memory_holds
    assert_raises(ParaRuby::OutOfMemory) { ParaRuby.array([[[0] * 100_000] * 100_000] * 100_000) }
    assert_raises(ParaRuby::OutOfMemory) { ParaRuby.zeros(2**50, 0).to_a }
  end

  # The system refuses what the library's own limit would allow.
  def test_an_address_space_that_runs_out
    assert_equal "ParaRuby::OutOfMemory\n45\n", run_ruby(<<~RUBY)
      ParaRuby.range(10).compute.sum
      Process.setrlimit(:AS, File.read("/proc/self/status")[/VmSize:\\s*(\\d+)/, 1].to_i * 1024 + (300 << 20))
      p((ParaRuby.range(64 << 20).compute rescue $!.class), ParaRuby.range(10).compute.sum)
    RUBY
  end
end
