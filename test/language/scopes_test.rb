# frozen_string_literal: true

require_relative "language_helper"

class ScopesTest < LanguageTest
  class Original
    N = 1

    def direct = ParaRuby.range(1).map { |x| x + N }.to_a
    def helper(x) = x + N
    def adder = ->(x) { x + N }
  end

  module Mixin
    N = 1

    def direct = ParaRuby.range(1).map { |x| x + N }.to_a
  end

  class Account
    def initialize(balance) = @balance = balance
    def exceeds?(other, x) = balance + x > other.balance
    def own(x) = self.secret(x) # rubocop:disable Style/RedundantSelf
    def pry(other, x) = other.secret(x)

    protected

    attr_reader :balance

    private

    def secret(x) = x + 1
  end

  def test_a_copy_of_a_class_has_its_own_constants
    copy = Original.dup
    copy.send(:remove_const, :N)
    copy.const_set(:N, 2)
    [Original, copy, Original].each do |owner|
      object = owner.new
      adder = object.adder
      assert_equal [[owner::N]] * 3, [object.direct, map([0]) { object.helper(_1) }, map([0]) { adder.call(_1) }]
    end
  end

  def test_a_module_and_its_copy_can_serve_one_object
    copy = Mixin.dup
    copy.send(:remove_const, :N)
    copy.const_set(:N, 2)
    object = Class.new.include(Mixin, copy).new
    assert_equal([[1], [2]], [Mixin, copy].map { _1.instance_method(:direct).bind_call(object) })
  end

  def test_a_singleton_class_body_has_its_own_constants_each_time
    results = [1, 2].map do |n|
      object = Object.new
      object.singleton_class.const_set(:N, n)
      class << object
        ParaRuby.range(1).map { |x| x + N }.to_a
      end
    end
    assert_equal [[1], [2]], results
  end

  def test_private_and_protected_methods
    mine = Account.new(5)
    yours = Account.new(7)
    assert_like_ruby(SMALL) { |x| [mine.exceeds?(yours, x), mine.own(x)] }
    assert_like_ruby(SMALL) { |x| x > 0 ? mine.secret(x) : 0 }
    assert_like_ruby(SMALL) { |x| x > 0 ? mine.balance : 0 }
    assert_like_ruby([1]) { |x| mine.pry(yours, x) }
    assert_like_ruby([1]) { |x| mine.Integer(x) }
    assert_error(NoMethodError, /private method `secret` called for an instance of ScopesTest::Account/) do
      map([1]) { |x| mine.secret(x) }
    end
  end

  def test_a_change_of_visibility_applies_at_the_next_call
    object = Class.new { def value = 1 }.new
    block = proc { object.value }
    %i[public private public protected public].each do |visibility|
      object.class.send(visibility, :value)
      assert_like_ruby([0], &block)
    end
  end
end
