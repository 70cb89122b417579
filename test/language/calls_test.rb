# frozen_string_literal: true

require_relative "language_helper"

class CallsTest < LanguageTest
  module Geometry
    module_function

    def norm(x, y) = Math.sqrt((x * x) + (y * y))
  end

  def first_square_above(limit)
    (1..20).each { |i| return i * i if i * i > limit }
    -1
  end

  def scale(x, factor = 2, *more, offset: 1, cap: x + 100) = [(x * factor) + offset + more.sum, cap].min

  def twice(x) = block_given? ? yield(yield(x)) : x

  def apply(x, &block) = block.call(x)

  def factorial(n) = n < 2 ? 1 : n * factorial(n - 1)

  def test_a_long_helper
    lines = (1..1000).map { "x = (x * 3 + #{_1}) % 1013" }
    helper = eval("->(x) { #{lines.join(";")} }", binding, __FILE__, __LINE__)
    assert_like_ruby(SMALL) { |x| helper.call(x) }
  end

  def test_methods_return_early
    assert_like_ruby(SMALL + [1000]) { |x| [first_square_above(x), Geometry.norm(x, 1.5), Geometry.norm(*[x, 2])] }
  end

  def test_optional_and_keyword_parameters
    assert_like_ruby(SMALL) { |x| [scale(x), scale(x, 3), scale(x, 3, 4, 5), scale(x, cap: 2, offset: x)] }
    assert_refused(/unknown keyword: size/) { |x| scale(x, size: 1) }
    assert_refused(/given 1, expected 2/) { |x| Geometry.norm(x) }
  end

  def test_methods_take_blocks
    assert_like_ruby(SMALL) do |x|
      [twice(x), twice(x) { |y| twice(y) { _1 + x } }, twice(x) { |y| y > 3 ? (break 0) : y + 2 }, apply(x, &:abs)]
    end
  end

  def test_lambdas
    adder = ->(n) { ->(x) { x + n } }
    [adder.call(1), adder.call(2.5), ->(x) { x > 2 ? (return 0) : x }].each do |outer|
      assert_like_ruby(SMALL) do |x|
        calls = 0
        inner = ->(y) { (calls += 1) * y }
        [outer.call(x), outer[x], inner.(x) + inner.(x), twice(x, &outer)]
      end
    end
  end

  def test_symbols_methods_and_numbered_parameters_as_blocks
    assert_like_ruby(SMALL, &:abs)
    assert_like_ruby(SMALL, &:-@)
    assert_like_ruby(SMALL, &method(:first_square_above))
    assert_like_ruby(FINITE, &Math.method(:sqrt))
    assert_like_ruby(SMALL, FINITE, &Geometry.method(:norm))
    assert_like_ruby(SMALL, SMALL) { _1 - _2 }
    assert_like_ruby(SMALL) { |x| [x, 5].sum(&method(:first_square_above)) }
  end

  def test_a_symbol_is_blamed_on_the_line_that_passed_it
    lowest = ParaRuby.array([-(2**63)])
    assert_error(RangeError, /calls_test.rb:#{__LINE__},/) { lowest.map(&:abs).to_a }
    assert_error(RangeError, /calls_test.rb:#{__LINE__},/) { lowest.map(&:abs).to_a }
  end

  class Target
    SCALE = 3

    def ==(other) = other == 5
    def scaled(x) = x * self.class::SCALE
  end

  def test_an_object_decides_its_own_equality
    target = Target.new
    assert_like_ruby(SMALL) { |x| [target == x, target != x, case x when target then 1 else 0 end, target.scaled(x)] }
    assert_refused(/compared with this object/) { |x| x == target }
  end

  def test_it
    skip "`it` came with Ruby 3.4" if RUBY_VERSION < "3.4"

    assert_like_ruby(SMALL, &eval("proc { it + (1..3).sum { it * 2 } }", binding, __FILE__, __LINE__))
  end

  def test_ruby_4_1s_names_for_string_literals
    body = [[:dupstring, "a"], [:dupchilledstring, "b"]]
    steps = internal(:Reader)::Bytecode.normalize(body, 1).map { [_1.name, *_1.operands] }
    assert_equal [[:literal, "a"], [:literal, "b"]], steps
  end

  def test_a_splat_takes_every_index
    assert_equal [[0, 1], [1, 2]], ParaRuby.tabulate(2, 2) { |*index| index.sum }.to_a
  end

  def test_a_redefined_helper_applies_at_the_next_call
    helper = Object.new
    block = proc { |x| helper.step(x) }
    [1, 2].each do |amount|
      helper.singleton_class.remove_method(:step) if helper.respond_to?(:step)
      helper.instance_eval("def step(x) = x + #{amount}", __FILE__, __LINE__)
      assert_equal [amount], map([0], &block)
    end
  end

  def test_recursion_is_refused
    assert_refused(/`factorial` calls itself/) { |x| factorial(x) }
    down = ->(n) { n.zero? ? 0 : down.call(n - 1) }
    assert_refused(/calls itself/) { |x| down.call(x) }
  end

  def test_a_method_from_define_method_is_refused
    hidden = 5
    object = Class.new { define_method(:add) { |x| x + hidden } }.new
    assert_refused(/define_method/) { |x| object.add(x) }
  end

  def test_an_object_must_be_the_same_on_every_path
    up = ->(x) { x + 1 }
    down = ->(x) { x - 1 }
    assert_refused(/known before the block runs/) { |x| (x > 1 ? up : down).call(x) }
  end
end
