# frozen_string_literal: true

require_relative "language_helper"

class PatchesTest < LanguageTest
  VERDICT = <<~RUBY
    def verdict(&)
      ParaRuby.range(1..2).map(&).to_a
    rescue ParaRuby::CompileError => e
      e.message.include?("not Ruby's own") ? :refused : raise
    end
  RUBY

  def test_a_patch_to_what_a_method_calls_is_noticed
    output = run_ruby(<<~RUBY)
      #{VERDICT}
      blocks = [proc { |x| (1..x).count(&:odd?) }, proc { |x| [x].any?(0..1) }, proc { |x| x.between?(0, 1) }]
      p blocks.map { verdict(&_1) }
      Range.prepend(Module.new { def each = super; def ===(other) = super })
      Integer.prepend(Module.new { def <=>(other) = super })
      p blocks.map { verdict(&_1) }
    RUBY
    assert_equal "[[1, 1], [true, false], [true, false]]\n[:refused, :refused, :refused]\n", output
  end

  def test_a_captured_array_may_not_have_its_own_version_of_a_method_in_use
    subclass = Class.new(Array) { def size = 0 }
    [subclass.new([5]), [5].tap { |list| list.define_singleton_method(:size) { 0 } }].each do |list|
      assert_refused(/`list` has a `size`/) { list.size }
      assert_equal [5], map([0]) { list[_1] }
    end
  end

  def test_the_librarys_own_blocks_are_not_refused_but_a_users_that_they_call_is
    output = run_ruby(<<~RUBY)
      #{VERDICT}
      Integer.prepend(Module.new { %i[+ * -@ abs times].each { |name| define_method(name) { |*all, &block| super(*all, &block) } } })
      Range.prepend(Module.new { def sum(...) = super })
      Math.singleton_class.prepend(Module.new { def sqrt(x) = super })
      m = ParaRuby.array([[2**40, 1], [0, -1]])
      p m.matmul([[1, 0], [0, 1]]).to_a == m.to_a, (-m + 1).abs[1].to_a, m.stddev(axis: 0).size, verdict(&:abs)
      begin
        ParaRuby.const_get(:Blocks).check(m, :check, nil) { |x| x + 1 > 9 }
      rescue ParaRuby::CompileError
        p :refused
      end
    RUBY
    assert_equal "true\n[1, 2]\n2\n:refused\n:refused\n", output
  end
end
