# frozen_string_literal: true

require "helper"

# A loop's later steps reuse what its first one worked out. Nothing that may differ between them is left over.
class RepetitionTest < ParaRubyTest
  on_each_backend

  ROWS = Array.new(6) { |i| Array.new(40) { |j| i * 1000 + j * j } }.freeze

  def matrix = ParaRuby.array(ROWS)

  def test_rows_and_columns_that_move
    source = matrix
    [*0..5].product([0, 3, 5]).each do |i, k|
      assert_equal ROWS[i].zip(ROWS[k]).sum { |x, y| x * y }, source[i].dot(source[k])
      assert_equal ROWS.map { _1[i] - _1[k] * i }, (source[0.., i] - source[0.., k] * i).to_a
    end
  end

  def test_broadcast_rows_and_columns_that_move
    source = matrix
    [*0..5].product([0, 3, 5]).each do |i, k|
      assert_equal ROWS.map { |row| row.zip(ROWS[k]).map { |x, y| x + y + row[i] } },
                   (source + source[k] + source[0.., i..i]).to_a
    end
  end

  def test_operands_that_are_the_same_only_at_first
    pairs = ParaRuby.array([[1, 1], [0, 0]], dtype: %i[int64 int64])
    one, other = ParaRuby.array([1, 0]), ParaRuby.array([5, 7])
    [[one, one], [pairs.unzip[0], pairs.unzip[0]], [one, other], [other, one]].each do |a, b|
      assert_equal a.to_a.zip(b.to_a).map { |x, y| x * 10 + y }, ParaRuby.tabulate(2) { |i| a[i] * 10 + b[i] }.to_a
    end
  end

  def test_a_late_fault_names_its_own_line_and_index
    numbers = ParaRuby.array([1, 2, 3])
    2.times { assert_equal [3, 2, 1], (6 / (numbers + 1)).to_a }

    assert_error(ZeroDivisionError, ":#{__LINE__}, index 1") { (6 / (numbers + -2)).to_a }
    assert_error(ZeroDivisionError, ":#{__LINE__}, index 2") { (6 / (numbers + -3)).to_a }
  end

  def test_evaluated_code_is_blamed_by_its_own_path
    _least = ParaRuby.array([-2**63])
    %w[one.erb two.erb].each do |path|
      assert_error(RangeError, "#{path}:1") { binding.eval("_least.abs", path, 1).to_a }
    end
  end

  def test_threads_that_meet_in_the_first_operator
    assert_equal "[[2], [2]]\n", run_ruby(<<~RUBY)
      one = ParaRuby.array([1])
      TracePoint.new(:call) { sleep 0.05 if _1.method_id == :library_prefixes }.enable
      p Array.new(2) { Thread.new { (one + 1).to_a } }.map(&:value)
    RUBY
  end

  def test_a_stencil_whose_radius_grows
    numbers = ParaRuby.array(ROWS[0])
    (0..3).each do |radius|
      assert_equal ROWS[0].rotate(radius), numbers.stencil(boundary: :wrap) { |g| g[radius] }.to_a
    end
  end

  def test_a_core_method_that_is_patched_between_two_steps
    script = <<~RUBY
      step = -> { ParaRuby.range(3).map { |i| i.pred }.to_a rescue $!.class }
      Module.new { refine(Integer) { def pred = 7 } } if ARGV.any?
      p step.call
      Integer.class_eval { remove_method :pred; def pred = 9 }
      p step.call
    RUBY

    ["", "ARGV << 1\n"].each { assert_equal "[-1, 0, 1]\nParaRuby::CompileError\n", run_ruby(_1 + script) }
  end

  def test_an_operator_makes_no_object_but_its_result
    source = matrix
    calls = -> { 100.times { (source + source * 2.0)[1..2, 3] && source[1, 2] } }
    calls.call
    before = GC.stat(:total_allocated_objects)
    calls.call

    assert_operator GC.stat(:total_allocated_objects) - before, :<, 400
  end
end
