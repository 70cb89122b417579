# frozen_string_literal: true

require "logger" # which ActiveSupport 6.1 needs, and does not load
require "active_support"
require "active_support/all"
require_relative "../language/language_helper"

# ActiveSupport wraps several of the core methods that blocks use.
class WrappersTest < LanguageTest
  def test_wrapped_methods
    assert_like_ruby(SMALL) do |x|
      total = 0
      (1..x).each { total += _1 }
      for k in 0...x do total += k end # rubocop:disable Style/For
      (0..x).step(2) { total += _1 }
      [total, (1..x).sum, (1..x).sum { _1 * _1 }, [x, 2].sum, (0..3).include?(x), case x when 0..3 then 1 else 0 end]
    end
  end

  def test_an_integer_product
    m = ParaRuby.array([[2**30, 1], [3, -4]])
    assert_equal [[(2**60) + 3, (2**30) - 4], [(3 * (2**30)) - 12, 19]], m.matmul(m).to_a
  end

  def test_a_range_in_a_range_is_refused_since_it_now_has_a_meaning
    assert_refused(/takes a number/) { |x| (0..9).include?(1..x) }
    assert_refused(/takes a number/) { |x| case x.then { 1.._1 } when 0..9 then 1 else 0 end }
  end

  def test_a_patch_beneath_a_wrapper_is_refused
    assert_equal "[1]\nrefused\n", after_patch(<<~RUBY)
      require "active_support/all"
      block = proc { |x| (0..3).include?(x) ? 1 : 0 }
      p ParaRuby.range(1).map(&block).to_a
      class Range; def include?(_) = false; end
    RUBY
  end

  def test_a_patch_from_before_active_support_is_refused
    assert_equal "refused\n", after_patch(<<~RUBY)
      class Array; def sum(*) = 42; end
      require "active_support/all"
      block = proc { |x| [x, 1].sum }
    RUBY
  end

  private

  def after_patch(script)
    run_ruby(<<~RUBY)
      require "logger"
      require "active_support"
      #{script}
      begin
        ParaRuby.range(1).map(&block)
      rescue ParaRuby::CompileError => e
        puts "refused" if e.message.include?("not Ruby's own")
      end
    RUBY
  end
end
