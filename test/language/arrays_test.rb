# frozen_string_literal: true

require_relative "language_helper"

class ArraysInBlocksTest < LanguageTest
  def test_multiple_assignment
    assert_like_ruby(SMALL) do |x|
      a, (b, c), *rest = x, [x + 1, x * 0.5], 3, 4
      *front, last = rest
      d, e = x
      a, b = b, a
      [a, b, c, rest, front, last, d, e.nil?, [*rest, x]]
    end
  end

  def test_tuple_methods
    assert_like_ruby(SMALL, [-2, 0, 3]) do |x, y|
      t = [x, y, 2]
      [t.max, [x, y].min, t.sum, t.count(2), t.any?(&:negative?), t.reduce(:*), t[y - 1], t.first, t[-1], t.size,
       t.minmax, t.map { |v| v * 0.5 }, t.zip(t.reverse).sum { |a, b| a * b }, t.include?(0), [[x, 1], [y, 0]].min,
       t == [1, 3, 2]]
    end
  end

  def test_minmax_goes_by_its_block
    assert_like_ruby([3, -20, 11]) { |x| [x, -10, 9].minmax { |a, b| a.abs <=> b.abs } }
  end

  def test_map_sees_what_its_block_changes
    assert_like_ruby(SMALL) do |x|
      list = [1, 2, 3]
      list.map do |value|
        list[2] = x * 10
        value
      end
    end
  end

  def test_nan_wins_min_and_max
    assert_identical [[NAN, NAN, NAN]], map([NAN]) { |x| [[x, 1.0].max, [1.0, x].min, [1.0, x, 2.0].max] }
  end

  def test_nan_is_not_compared_with_nan_in_an_array
    [proc { |x| [1.0, x].include?(x) }, proc { |x| [x].count(NAN) }, proc { |x| [x].index(x) },
     proc { |x| [1, x] == [1.0, x] }].each do |block|
      assert_error(ArgumentError, /comparison failed/) { map([NAN], &block) }
    end
    assert_like_ruby([NAN, 1.0]) { |x| [[x, 2.0].include?(2.0), [1.0].count(x), [1, x] == [2, x], [x].any?(x)] }
  end

  def test_an_index_out_of_range_is_an_index_error
    assert_error(IndexError, /index -3 is out of range/) { map([0, -3]) { |i| [1, 2][i] } }
    assert_error(IndexError, /index 4/) { map([1]) { |x| Array.new(4, 0).then { |a| a[4] = x } } }
  end

  def test_scratch_arrays_alias
    assert_like_ruby(SMALL) do |x|
      a = Array.new(4, 0)
      b = a
      b[0] = 1
      b[x % 4] += x
      c = x.even? ? a : a.dup
      c[-1] = 9
      a
    end
  end

  def test_a_changed_literal_keeps_each_position_its_class
    assert_like_ruby(SMALL) do |x|
      state = [0, 0.0, false]
      x.times do |i|
        state[0] += i
        state[1] += 0.5
        state[2] = !state[2]
      end
      [state, state[0] / 2]
    end
  end

  def test_swapped_rows_give_an_edit_distance
    word = "intention".bytes
    other = "execution"
    assert_like_ruby([*0..9]) do |length|
      above = Array.new(word.size + 20) { |j| j }
      row = Array.new(word.size + 20, 0)
      length.times do |i|
        row[0] = i + 1
        word.each_with_index do |byte, j|
          row[j + 1] = [above[j] + (byte == other.getbyte(i) ? 0 : 1), above[j + 1] + 1, row[j] + 1].min
        end
        above, row = row, above
      end
      above[word.size]
    end
  end

  def test_nested_scratch_arrays
    assert_like_ruby(SMALL) do |x|
      grid = Array.new(3) { Array.new(2, 0.0) }
      4.times { |i| grid[(x + i) % 3][i % 2] += x * 0.5 }
      grid
    end
  end

  def test_a_captured_size_may_change
    [2, 5, 40].each { |size| assert_like_ruby([1, 2]) { |x| Array.new(size) { |i| i * x }.sum } }
  end

  def test_a_tuple_can_be_carried_round_a_loop
    assert_like_ruby(SMALL) do |x|
      best = nil
      (0..x).each { |i| best = [i % 3, i] if best.nil? || i % 3 > best[0] }
      (1..(x % 50)).reduce(best || [0, 1]) { |(a, b), _| [b, a + b] }
    end
  end

  def test_what_has_no_fixed_place_is_refused
    assert_refused(/literal or a captured Integer/) { |x| Array.new(x, 0).sum }
    assert_refused(/fixed length/) { |x| x > 1 ? [1] : [1, 2] }
    assert_refused(/fixed length/, /Array.new/) { |x| [1] << x }
    assert_refused(/fixed form/) { |x| (1..x).reduce(nil) { |list, i| [i, list] }.nil? }
    assert_refused(/fixed form/) { |x| (1..x).reduce(0) { |tree, _| [tree, tree] }.nil? }
    assert_refused(/at most 16384/) { |x| Array.new(10**9, x)[0] }
    assert_refused(/before the loop/) do |x|
      kept = [0]
      x.times { |i| kept = [kept[0]].then { |fresh| (fresh[0] += i) && fresh } }
      kept
    end
  end
end
