# frozen_string_literal: true

require_relative "primitive_helper"

class SelectionTest < PrimitiveTest
  on_each_backend

  def test_select_at_every_size_and_density
    [*SIZES, LARGE].product([-2000, -900, 0, 2000]).each do |size, limit|
      values = integers(size)
      assert_elements values.select { _1 < limit }, array(values).select { _1 < limit }, "size #{size}"
    end
  end

  def test_reject_and_partition
    values = integers(1025)
    assert_elements values.reject(&:odd?), array(values).reject(&:odd?)
    assert_equal values.partition(&:odd?), array(values).partition(&:odd?).map(&:to_a)
  end

  def test_every_width_of_column_keeps_its_dtype
    dtype = %i[bool int8 uint16 float32 uint64]
    values = integers(1025, 0..100).map { [_1.odd?, -_1, _1 * 600, _1 / 4.0, (2**63) + _1] }
    selected = array(values, dtype).select { |tuple| tuple[1] % 3 == 0 }
    assert_equal dtype, selected.dtype
    assert_elements values.select { |tuple| tuple[1] % 3 == 0 }, selected
  end

  def test_truthiness_is_rubys
    assert_equal [0, 1, 2], array([0, 1, 2]).select { _1 }.to_a
    assert_equal [2], array([0, 1, 2]).select { _1 if _1 > 1 }.to_a
  end

  def test_masks
    SIZES.each do |size|
      values = integers(size)
      assert_elements(values.select(&:positive?), array(values).then { _1[_1 > 0] })
    end
    matrix = ParaRuby.array([[1, -2], [-3, 4], [5, 6]])
    assert_equal [1, 4, 5, 6], matrix[matrix > 0].to_a
    assert_equal [[1, -2], [5, 6]], matrix[[true, false, true]].to_a
    assert_error(ParaRuby::ShapeError, /\[2\]/, /\[3, 2\]/) { matrix[ParaRuby.array([true, false])] }
    assert_error(ParaRuby::ShapeError, /one dimension/) { matrix.select(&:odd?) }
  end

  def test_a_mask_needs_only_the_elements_that_it_keeps
    divisors = array([2, 0, 3, 0])
    assert_equal [6, 4], (12 / divisors)[divisors.ne(0)].to_a
    picked = (12 / divisors)[divisors.ne(3)]
    assert_equal [3, 6], [picked.size, picked[0]]
    assert_error(ZeroDivisionError, /index 1/) { picked.to_a }
  end

  def test_chains_agree_with_ruby
    values = integers(2049)
    chain = ->(list) { list.select(&:odd?).map { |x| [x, x * 3] }.select { |_, y| y > 100 }.map { |x, y| y - x } }
    expected = chain.call(values)
    %i[to_a size sum min max first last empty? any? count].each do |question|
      assert_equal expected.public_send(question), chain.call(array(values)).public_send(question), question
    end
    assert_equal expected.first(300), chain.call(array(values)).first(300).to_a
    assert_equal expected, chain.call(array(values)).each.to_a
  end

  def test_a_chain_is_one_pass
    assert_equal 1, ParaRuby.profile { ParaRuby.range(5000).select(&:odd?).map { _1 * 2 }.reject(&:zero?).sum }.kernels
  end

  def test_nothing_is_selected
    nothing = -> { ParaRuby.range(100).select(&:negative?) }
    answers = %i[to_a shape size sum min max first last empty? any? all?].map { nothing.call.public_send(_1) }
    assert_equal [[], [0], 0, 0, nil, nil, nil, nil, true, false, true], answers
    assert_equal [[], [], nil], [nothing.call.cumsum.to_a, (nothing.call + 1).to_a, nothing.call.reduce(:+)]
  end

  def test_a_float_sum_does_not_depend_on_what_was_left_out
    values = floats(4097)
    assert_identical array(values.select(&:positive?), :float64).sum, array(values, :float64).select(&:positive?).sum
  end

  def test_a_map_never_sees_what_was_left_out
    assert_equal [-10, 10], array([-1, 0, 1]).reject(&:zero?).map { 10 / _1 }.to_a
    assert_equal [true, true], array([-1, 0, 1]).reject(&:zero?).map(dtype: :bool) { _1 > 0 && _1 || 0 }.to_a
  end

  def test_an_error_after_a_selection_has_its_index_there_and_waits_until_it_is_needed
    quotients = -> { ParaRuby.range(100).select(&:odd?).map { 10 / (_1 - 51) } }
    assert_equal [50, -1], [quotients.call.size, quotients.call.first]
    assert_equal(-5, quotients.call[24])
    assert_error(ZeroDivisionError, /index 25/) { quotients.call.sum }
    assert_error(ZeroDivisionError, /index 25/) { quotients.call.select(&:odd?).to_a }
  end

  def test_an_error_in_the_block_waits_until_it_is_reached
    selected = ParaRuby.range(10_000).select { 100 / (_1 - 7000) < 0 }
    assert_equal [0, 1], selected.first(2).to_a
    assert_error(ZeroDivisionError, /index 7000/) { selected.size }
    assert_match(/raises ZeroDivisionError/, selected.inspect)
    seen = 0
    assert_error(ZeroDivisionError, /index 7000/) { selected.each { seen += 1 } }
    assert_equal 7000, seen
  end

  def test_the_first_few_of_a_huge_selection
    multiples = ParaRuby.range(10**13).select { _1 % 1001 == 0 }
    assert_equal [0, 1001, 2002], multiples.first(3).to_a
    assert_equal [0, 1001], multiples.each.take(2)
    assert(multiples.any?(&:odd?))
  end

  def test_captures_are_read_by_the_call
    limit = factor = 2
    selected = ParaRuby.range(6).select { _1 < limit + 2 }.map { _1 * factor }
    limit = factor = 100
    assert_equal [0, 2, 4, 6], selected.to_a
  end

  def test_operators_on_one_selection_wait_and_fuse_into_it
    source = array([4, 1, 3, 2])
    later = nil
    report = ParaRuby.profile { (later = source.select { _1 > 1 }.then { -(_1 * 2 + _1).cast(:int8) }).ndim }
    assert_equal 0, report.kernels
    source.free
    assert_equal 1, ParaRuby.profile { assert_equal [-12, -9, -6], later.freeze.to_a }.kernels
  end

  def test_the_members_of_a_selection_share_its_length
    numbers, halves = array([[1, 0.5], [2, 1.0], [3, 1.5]], %i[int64 float64]).select { |n, _| n.odd? }.unzip
    assert_equal 1, ParaRuby.profile { assert_equal [[0.5, 1], [1.5, 3]], halves.zip(numbers).to_a }.kernels
    assert_equal [[1, 3], [2.0, 6.0]], [numbers.to_a, (halves * 4).to_a]
  end

  def test_an_empty_selection_whose_length_another_array_found
    nothing = array([2, 4]).select(&:odd?)
    doubled, later = nothing * 2, nothing.select(&:positive?).map { _1 + 1 }
    assert_equal [[], [], [], []], [doubled.to_a, nothing.to_a, later.to_a, nothing.cumsum.to_a]
  end

  def test_selections_of_different_lengths_broadcast_or_raise
    odd, even = array([1, 2, 3]).partition(&:odd?)
    assert_equal [3, 5], (odd + even).to_a
    assert_error(ParaRuby::ShapeError, /\[2\]/, /\[3\]/) { odd.zip(array([1, 2, 3])) }
  end

  def test_a_long_chain_still_goes_only_as_far_as_it_must
    longer = 30.times.inject(ParaRuby.range(100).map { 100 / (_1 - 51) }) { |array, _| array + 1 }
    assert_equal 28, longer.select(&:positive?).first
    few = 16.times.inject(ParaRuby.range(10**13)) { |array, step| array.reject { _1 == step } }
    assert_equal 16, few.first
  end

  def test_a_selection_that_is_asked_again_and_again_is_made
    few = ParaRuby.range(50_000).select { _1 % 10_000 == 0 }
    report = ParaRuby.profile { assert_equal [100_000] * 20, Array.new(20) { |step| (few + step).sum - 5 * step } }
    assert_operator report.devices.sum(&:elements), :<, 5 * 50_000
  end

  def test_what_is_made_from_a_failing_selection_raises_when_it_is_needed
    failing = ParaRuby.range(100).select { 100 / (_1 - 51) > 0 }
    [failing.uniq, failing.first(3), failing.flatten].each do |array|
      assert_error(ZeroDivisionError, /index 51/) { array.to_a }
    end
  end

  def test_free_and_dup
    selected = array([1, 2, 3]).select(&:odd?)
    copy, doubled = selected.dup, selected.map { _1 * 2 }
    selected.free
    assert_error(ParaRuby::Error, /freed/) { selected.size }
    assert_equal [[1, 3], [2, 6]], [copy.to_a, doubled.to_a]
    assert_equal "#<ParaRuby::NDArray shape=[2] dtype=:int64 [1, 3]>", array([1, 2, 3]).select(&:odd?).inspect
  end

  def test_a_long_chain_of_selections
    values = ParaRuby.range(300)
    200.times { |step| values = values.reject { _1 == step } }
    assert_equal (200...300).to_a, values.to_a
  end
end
