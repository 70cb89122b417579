# frozen_string_literal: true

require "helper"

class LazinessTest < ParaRubyTest
  on_each_backend

  DIVISION = __LINE__ + 1
  def reciprocals(array) = array.map { |x| 60 / x }

  def triple(array) = array.map { |x| x * 3 - 1 }

  def test_a_chain_is_one_pass
    chain = triple(triple(ParaRuby.range(100)).reverse[10..]) + 1
    total = nil

    assert_equal 1, ParaRuby.profile { total = chain.sum }.kernels
    assert_equal (0...90).sum { |x| (x * 3 - 1) * 3 }, total
  end

  def test_only_needed_elements_are_computed
    array = reciprocals(ParaRuby.range(10**12))

    assert_equal 1, ParaRuby.profile { assert_equal 12, array[5] }.devices.sum(&:elements)
    assert_equal [60, 30], array[1..2].to_a
  end

  def test_the_lowest_index_fails_first_and_then_the_earliest_operation
    chain = ->(values) { reciprocals(ParaRuby.array(values)).map { |x| x == 60 ? raise(KeyError, "sixty") : x } }

    assert_error(KeyError, "sixty", "index 1)") { chain.call([2, 1, 0]).to_a }
    assert_error(ZeroDivisionError, "#{__FILE__}:#{DIVISION}", "index 1)") { chain.call([2, 0, 1]).to_a }
  end

  def test_an_error_in_the_last_of_many_elements_is_not_lost
    array = reciprocals(ParaRuby.range(-9_999_999..0))

    assert_error(ZeroDivisionError, "index 9999999)") { array.sum }
  end

  def test_an_error_names_the_index_in_the_array_of_its_own_block
    failing = reciprocals(ParaRuby.array([[1, 2, 3], [4, 0, 6]]))

    assert_error(ZeroDivisionError, "index [1, 1])") { ParaRuby.concat([[[7], [8]], failing.reverse], axis: 1).to_a }
  end

  def test_a_block_that_always_raises_can_be_fused
    failing = ParaRuby.tabulate(3) { raise KeyError, "no" }

    assert_error(KeyError, "index 0)") { failing.zip([1, 2, 3]).to_a }
  end

  def test_each_yields_up_to_the_error
    seen = []

    assert_error(ZeroDivisionError, "index 2)") { reciprocals(ParaRuby.array([1, 2, 0, 3])).each { |x| seen << x } }
    assert_equal [60, 30], seen
  end

  def test_an_array_needed_twice_is_kept
    array = triple(ParaRuby.range(100))
    array.sum

    assert_includes array.explain, "map"
    array.sum

    assert_includes array.explain, "Nothing is pending"
  end

  def test_what_a_fold_and_the_result_both_need_is_computed_once
    weights = triple(ParaRuby.range(1..120)).reshape(3, 40)
    shares = weights * 1000 / weights.sum(axis: 1).reshape(3, 1)
    passes = ParaRuby.profile { shares }.devices.sum(&:elements)

    assert_equal [120 + 3 + 120, 29], [passes, shares[2, 39]]
    assert_includes weights.explain, "Nothing is pending"
  end

  def test_a_reduction_that_is_written_twice_is_computed_once
    rows = ParaRuby.tabulate(4, 3) { |i, j| i * 3 + j }.compute
    squares = (rows - rows.max(axis: 0)) * (rows - rows.max(axis: 0))
    other = (rows - rows.max(axis: 0)) * (rows - rows.min(axis: 0))

    assert_equal 2, ParaRuby.profile { assert_equal [81, 36, 9, 0], squares.to_a.map(&:first) }.kernels
    assert_equal 3, ParaRuby.profile { assert_equal [0, -18, -18, 0], other.to_a.map(&:first) }.kernels
  end

  def test_what_a_scan_and_the_result_both_need_is_computed_once
    tripled = triple(ParaRuby.range(100))
    report = ParaRuby.profile { (tripled.cumsum - tripled).compute }

    assert_equal 3, report.kernels
    assert_match(/Pass 1 of 3 fuses:.*range.*Pass 2 of 3.*cumsum.*Pass 3 of 3/m,
                 triple(ParaRuby.range(100)).then { (_1.cumsum - _1).explain })
  end

  def test_a_permutation_applied_to_itself_takes_a_pass_for_each_step
    shifted = ParaRuby.tabulate(1000) { |i| (i + 1) % 1000 }.compute
    report = ParaRuby.profile { 40.times { shifted = shifted[shifted] } && shifted }

    assert_equal [2.pow(40, 1000), 40], [shifted[0], report.kernels]
  end

  def test_a_lazy_operand_of_a_broadcast_is_computed_once
    row = triple(ParaRuby.range(4))

    assert_equal [[0, 3, 6, 9], [1, 4, 7, 10]], (ParaRuby.array([[1], [2]]) + row).to_a
    assert_includes row.explain, "Nothing is pending"
  end

  def test_keeping_an_array_raises_nothing_early
    quotients = 60 / ParaRuby.array([1, 2, 0, 3, 0, 4, 5, 6, 10, 12])
    place = "#{__FILE__}:#{__LINE__ - 1}"
    4.times { assert_equal [15, 12, 10, 6, 5], quotients[5..].to_a }

    assert_includes quotients.explain, "Nothing is pending"
    assert_error(ZeroDivisionError, place, "index 2)") { quotients.compute }
    assert_error(ZeroDivisionError, place, "index 4)") { quotients[3..].to_a }
  end

  def test_a_captured_array_fails_only_where_it_is_read
    table = reciprocals(ParaRuby.array([1, 0, 2, 0]))
    look_up = ->(indices) { ParaRuby.array(indices).map { |i| table[i] }.to_a }

    assert_equal [60, 30], look_up.call([0, 2])
    assert_error(ZeroDivisionError, ":#{DIVISION}", "index 3)") { look_up.call([0, -1]) }
  end

  def test_a_long_loop_compiles_a_bounded_number_of_kernels
    step = ->(x) { (x + x).map { |v| v % 1_000_003 } }
    array = ParaRuby.array([1, 2, 3])
    report = ParaRuby.profile { array = 10_000.times.inject(array) { |x, _| step.call(x) } }

    assert_equal [1, 2, 3].map { |v| v * 2.pow(10_000, 1_000_003) % 1_000_003 }, array.to_a
    assert_operator report.compilations, :<=, 4
    assert_operator report.kernels, :<, 1000
  end

  def test_a_long_loop_through_captures
    steps = backend == "cluster" ? 300 : 2000
    array = steps.times.inject(ParaRuby.range(5)) { |old, _| ParaRuby.tabulate(5) { |i| old[i - 1] + 1 } }

    assert_equal (steps..(steps + 4)).to_a, array.to_a
  end

  def test_a_long_loop_that_reads_two_neighbours_is_not_exponential
    steps = backend == "cluster" ? 80 : 200
    first = ParaRuby.range(steps + 1)
    array = steps.times.inject(first) { |x, _| x[1..].zip(x[..-2]).map { |a, b| (a + b) % 1009 } }

    assert_equal [steps * (2**(steps - 1)) % 1009], array.to_a
  end

  def test_an_error_waits_through_a_long_loop
    array = 100.times.inject(reciprocals(ParaRuby.array([1, 0, 2, 0]))) { |x, _| x.map(&:succ) }

    assert_equal 130, array[2]
    assert_error(ZeroDivisionError, ":#{DIVISION}", "index 1)") { array.to_a }
    assert_error(ZeroDivisionError, ":#{DIVISION}", "index 3)") { array[3] }
  end

  def test_free
    array = ParaRuby.array([1, 2])
    derived = [triple(array), array.reshape(1, 2), array.dup]
    2.times { array.free }

    assert_equal [[2, 5], [[1, 2]], [1, 2]], derived.map(&:to_a)
    [-> { array.to_a }, -> { array.size }, -> { derived.last + array }].each { assert_error(ParaRuby::Error, /freed/, &_1) }
    assert_equal "#<ParaRuby::NDArray freed>", array.inspect
  end

  def test_inspect_shows_the_edges
    assert_equal "#<ParaRuby::NDArray shape=[2] dtype=:float64 [1.5, 2.0]>", ParaRuby.array([1.5, 2]).inspect
    assert_includes triple(ParaRuby.range(10**12)).inspect,
                    "[-1, 2, 5, ..., 2999999999990, 2999999999993, 2999999999996]"
    assert_includes ParaRuby.range(14).reshape(7, 2).inspect,
                    "[[0, 1], [2, 3], [4, 5], ..., [8, 9], [10, 11], [12, 13]]"
    assert_includes ParaRuby.zeros(0, 3).inspect, "shape=[0, 3] dtype=:float64 []"
  end

  def test_inspect_neither_raises_nor_hangs
    endless = ParaRuby.range(3).map do |x|
      x = (x + 1) % 7 while x >= 0
      x
    end

    assert_includes reciprocals(ParaRuby.range(3)).inspect, "raises ZeroDivisionError"
    inspect_within(0.05)

    assert_includes endless.inspect, "pending"
  end

  def test_explain_computes_nothing
    table = reciprocals(ParaRuby.range(3))
    text = nil

    assert_equal 0, ParaRuby.profile { text = ParaRuby.range(3).map { |i| table[i] }.explain }.kernels
    ["Pass 2 of 2", "map [3] :int64, from #{__FILE__}:#{DIVISION}", "return"].each { assert_includes text, _1 }
  end
end
