# frozen_string_literal: true

require_relative "language_helper"

class ControlTest < LanguageTest
  class Negative < StandardError; end

  def test_zero_is_truthy_and_logic_gives_its_operands
    assert_like_ruby(SMALL) { |x| [x ? 1 : 2, (x > 2 && x) || -1, !x, x > 0 && x < 5, (x > 0) ^ x.odd?, nil || x] }
  end

  def test_a_branch_not_taken_cannot_fail
    assert_like_ruby(SMALL) { |x| x.zero? ? 0 : 100 / x }
    assert_like_ruby(SMALL) { |x| 100 / x }
  end

  def test_a_method_that_is_sure_to_fail_costs_only_its_own_branch
    assert_like_ruby([*0..9]) do |x|
      y = x * 0.5
      case x
      when 1 then y.divmod(0).sum
      when 2 then y.remainder(0)
      when 3 then y.div(0).round(-1)
      when 4 then x.pow(2, 0)
      when 5 then (1..x).step(0) { y }.first
      when 6 then [x, nil].max.fdiv(3)
      when 7 then x.clamp(2, 1)
      else y
      end.to_f
    end
  end

  def test_case
    assert_like_ruby(SMALL) do |x|
      case x
      when 1, 2 then 10
      when 3..5 then 20
      when ...-5 then 30
      when Float then 40
      when Integer then x
      else 0
      end
    end
  end

  def test_while_and_until_with_early_exits
    assert_like_ruby([*1..60]) do |n|
      steps = 0
      until n == 1
        n = n.even? ? n / 2 : (3 * n) + 1
        next if n % 5 == 0

        steps += 1
        break if steps > 70
      end
      steps += 1 while steps % 4 != 0 && steps < 50
      [steps, n]
    end
  end

  def test_nested_loops_leave_by_break_and_next
    assert_like_ruby(SMALL) do |x|
      total = 0
      found = (1..x).each do |i|
        for j in 0...i do
          next if j == 1
          break if j > 4

          total += i * j
        end
        break i if total > 60
      end
      next -1 if x == 3

      loop { (total += 7) > 20 && break }
      [total, found.is_a?(Integer)].then { |sum, broke| broke ? sum : -sum }
    end
  end

  def test_counting_loops
    assert_like_ruby(SMALL, [1, 3, -2, 0]) do |x, by|
      sum = 0
      x.times { |i| sum += i }
      x.upto(4) { |i| sum = (sum * 3) + i } if x > -5
      x.downto(-2) { |i| sum ^= i }
      x.step(7, by) { |i| sum -= i }
      1.step(by: 2, to: x) { |i| sum += i }
      [sum, (0...x).step(3).sum, x.times.count(&:even?), (1..x).sum, (x..5).size]
    end
  end

  def test_ranges_may_end_at_the_largest_integer
    assert_like_ruby([(2**63) - 4]) { |x| [(x..(x + 3)).count(&:odd?), x.step(x + 3, 2).count] }
  end

  def test_float_steps_are_counted_as_ruby_counts_them
    assert_like_ruby([1.0, 0.3, 2.7, -1.0, 5.6], [0.1, 0.3, 1.0, -0.2, 1.8]) do |last, by|
      sum = 0.0
      0.2.step(last, by) { |x| sum += x }
      (0.0...last).step(by.abs) { |x| sum += x }
      sum
    end
  end

  def test_enumerable_on_ranges
    assert_like_ruby(SMALL) do |x|
      range = (-2..x)
      [range.sum { |i| i * i }, range.count(&:odd?), range.any? { |i| i > 4 }, range.all?(&:negative?), range.none?(3),
       range.min || 99, range.max || 99, range.reduce(:+) || 0, range.reduce(1) { |a, b| ((a * 3) + b) % 1000 },
       range.find { |i| i * i > 9 } || 0, range.min_by { |i| (i - 3).abs } || 0, range.include?(2)]
    end
  end

  def test_a_range_with_an_open_end_is_never_walked_for_its_size_or_its_extremes
    assert_like_ruby(SMALL) { |x| (x..).min + (x..).first + (..x).last }
    [proc { (_1..).max }, proc { (_1..).size }, proc { (_1..).count }, proc { (_1..).last }, proc { (.._1).first }]
      .each { assert_refused(/open end/, &_1) }
    assert_equal [5], map([1]) { |x| (0..(x.odd? ? 5 : nil)).max }
    assert_raises(RangeError) { map([2]) { |x| (0..(x.odd? ? 5 : nil)).max } }
  end

  def test_size_ignores_a_block
    assert_like_ruby(SMALL) { |x| [x.times.size { false }, (1..x).size { false }] }
  end

  def test_a_fixed_number_keeps_its_sign
    assert_refused(/literal/) { |_| ((2**63)..((2**63) + 1)).map { |v| v % 10 } }
    assert_refused(/literal/) { |x| x.round((2**64) - 1) }
  end

  def test_an_integer_that_meets_a_float_keeps_its_own_arithmetic
    with_mixed_results do
      assert_like_ruby(INTEGERS) do |x|
        y = x.odd? ? x : x * 0.5
        [(y + 1) - x, y * 2.0, y == x, y.floor, y % 3, y.integer?]
      end
      assert_like_ruby(SMALL) { |x| (1..x).sum { |i| i * 0.25 } / x }
    end
  end

  def test_such_a_value_divides_as_its_class_does
    with_mixed_results { assert_like_ruby(SMALL) { |x| (x > 1 ? x : 2.5).then { |y| [y / 2, 7 / y, y / y] } } }
  end

  def test_nil_is_harmless_until_it_is_used
    assert_like_ruby(SMALL) do |x|
      best = nil
      x.times { |i| best = i if best.nil? || i % 4 > best % 4 }
      [best&.succ || -1, best ? 1 : 0]
    end
    assert_like_ruby(SMALL) { |x| (x if x > 0) + 1 }
    assert_like_ruby(SMALL) { |x| 1 + (x if x > 0) }
    assert_like_ruby(SMALL) { |x| 1 < (x if x > 0) }
    assert_error(TypeError, /gave nil/, /index 1/) { map([1, 0]) { |x| (1..x).max } }
  end

  def test_an_if_without_else_cannot_be_the_result
    assert_refused(/else/) { |x| x * 2 if x > 1 }
  end

  def test_a_bool_on_one_path_and_a_number_on_another_is_refused
    assert_refused(/one dtype/) { |x| x > 1 && x }
  end

  def test_raise_gives_the_class_the_message_and_the_lowest_index
    block = proc { |x| x.negative? ? raise(Negative, "below zero") : x }
    assert_error(Negative, /\Abelow zero \(.*control_test.rb:#{block.source_location.last}, index 2\)/) do
      map([1, 2, -3, -4], &block)
    end
    assert_error(RuntimeError, /always/) { map([1]) { raise "always" } }
  end

  def test_loops_nested_ten_deep_compile
    source = (1..10).inject("sum += 0.5") { |inner, depth| "(x > #{depth} ? 2 : 1).times { #{inner} }" }
    with_mixed_results do
      assert_like_ruby([0, 3, 11], &eval("proc { |x| sum = 0; #{source}; sum }", binding, __FILE__, __LINE__))
    end
  end
end
