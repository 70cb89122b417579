# frozen_string_literal: true

require_relative "raw_test_case"

class ArgumentsTest < RawTestCase
  NUMBERS = ParaRuby::CudaKernel.new(<<~CUDA, "numbers")
    typedef unsigned long long word;
    __global__ void numbers(long long* whole, word* large, double* real, /* each kind, once: */ bool flag,
                            signed char tiny, unsigned short small, int medium, long long wide, word mask,
                            float single, double twice) {
      whole[0] = flag, whole[1] = tiny, whole[2] = small, whole[3] = medium, whole[4] = wide;
      large[0] = mask;
      real[0] = single, real[1] = twice;
    }
  CUDA
  PLAIN = { flag: false, tiny: 0, small: 0, medium: 0, wide: 0, mask: 0, single: 0, twice: 0 }.freeze

  on_both_workers :numbers_take_the_declared_type do
    assert_identical [1, -128, 65_535, -(2**31), -(2**63), (2**64) - 1, [0.1].pack("f").unpack1("f"), -3.0],
                     echo(flag: true, tiny: -128, small: 65_535, medium: -(2**31), wide: -(2**63), mask: (2**64) - 1,
                          single: 0.1, twice: -3)
    assert_identical [0, 0, 0, 1000, 0, 0, -Float::INFINITY, 1e30],
                     echo(medium: 1e3, single: -Float::INFINITY, twice: 10**30)
    assert_identical [Float::NAN, 0.25], echo(single: Float::NAN, twice: 1/4r).last(2)
  end

  on_both_workers :a_number_that_does_not_fit_names_its_parameter do
    { flag: [1, nil], tiny: [128, -129], small: [-1, 65_536], medium: [2**31, 2.5, Float::NAN, true, "1"],
      wide: [2**63, -(2**63) - 1, 2.0**63], mask: [2**64, -1], single: [1e39, ParaRuby.ones(1)],
      twice: [10**400, 1i] }.each do |name, values|
      values.each do |value|
        assert_error(ArgumentError, /parameter #{PLAIN.keys.index(name) + 4} of numbers \(.* #{name}\)/) do
          echo(name => value)
        end
      end
    end
  end

  def test_a_pointer_takes_an_array_of_its_dtype
    { ParaRuby.ones(1) => "an NDArray of :float64", 1.5 => "1.5", [1.0] => "[1.0]", nil => "nil",
      floats(1).zip(floats(1)) => "an NDArray of tuples" }.each do |value, words|
      message = "parameter 3 of saxpy (const float* x) takes an NDArray of :float32, not #{words}"
      assert_error(ArgumentError, message) { SAXPY.launch(1, 1, value, floats(1), grid: 1, block: 1) }
    end
    assert_error(ParaRuby::Error, /freed/) { SAXPY.launch(1, 1, floats(1).tap(&:free), floats(1), grid: 1, block: 1) }
  end

  def test_pointers_to_vectors_and_to_void
    swap = kernel("__global__ void swap(float2* pair, const void* bytes) { pair->y = *(const char*)bytes; }")
    result, = swap.launch(floats(1, 2), ParaRuby.array([7], dtype: :uint8), grid: 1, block: 1)

    assert_equal [1.0, 7.0], result.to_a
  end

  def test_a_parameter_that_ruby_cannot_give
    odd = kernel("struct Point { int x; }; __global__ void odd(Point where) {}")
    assert_error(ArgumentError, "(Point where) cannot be given") { odd.launch(1, grid: 1, block: 1) }
  end

  def test_a_wrong_count_shows_the_signature_before_any_array_is_computed
    failing = ParaRuby.tabulate(1, dtype: :float32) { |i| 1 / i }
    assert_error(ArgumentError, "(given 3, expected 4) for saxpy(int n, float a, const float* x, float* y)") do
      SAXPY.launch(1, 1, failing, grid: 1, block: 1)
    end
  end

  def test_the_grid_block_and_shared_bytes_are_held_to_the_cards_limits
    [[{ grid: 0 }, /grid:/], [{ grid: 1.0 }, /grid:/], [{ grid: [] }, /1 to 3/], [{ grid: [1] * 4 }, /1 to 3/],
     [{ grid: 2**31 }, /2147483647 along x/], [{ grid: 2**64 }, /grid:/], [{ grid: [1, 65_536] }, /65535 along y/],
     [{ block: [1, 1, 65] }, /64 along z/], [{ block: [32, 33] }, /at most 1024 threads.*1056/],
     [{ shared_bytes: -1 }, /shared_bytes:/], [{ shared_bytes: 2**32 }, /shared_bytes: must be at most/]]
      .each do |options, pattern|
      assert_error(ArgumentError, pattern) { SAXPY.launch(0, 1, floats(1), floats(1), grid: 1, block: 1, **options) }
    end
  end

  def test_only_a_name_is_taken_for_a_name
    ["", "1st", "a b", "a;", "a)>; int x", "a<int", "a<int>>", "a<(1)>", "a<int> b", "a::", "a\n", "é", "a" * 1025]
      .each { |name| assert_error(ArgumentError, /name must be like/) { kernel("", name) } }
    assert_equal "#<ParaRuby::CudaKernel a::b<c<unsigned int>, -1>>", kernel("", :"a::b<c<unsigned int>, -1>").inspect
  end

  def test_a_source_that_could_not_be_compiled_whole
    assert_error(ArgumentError, /NUL/) { kernel("\0", "a") }
    assert_error(ArgumentError, /4 MiB/) { kernel(" " * ((4 << 20) + 1), "a") }
    assert_raises(TypeError) { kernel(nil, "a") }
  end

  private

  def echo(**values)
    outputs = { int64: 5, uint64: 1, float64: 2 }.map { |dtype, size| ParaRuby.zeros(size, dtype:) }
    NUMBERS.launch(*outputs, *PLAIN.merge(values).values, grid: 1, block: 1).flat_map(&:to_a)
  end
end
