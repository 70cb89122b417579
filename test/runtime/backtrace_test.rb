# frozen_string_literal: true

require "helper"

# A mistake points at the user's line.
class BacktraceTest < ParaRubyTest
  MISTAKES = {
    ArgumentError => -> { ParaRuby.zeros(3, dtype: :float) },
    IndexError => -> { ParaRuby.range(3)[7] },
    TypeError => -> { ParaRuby.array([1, "a"]) },
    Errno::ENOENT => -> { ParaRuby.load_npy("#{__dir__}/absent.npy") },
    ZeroDivisionError => -> { ParaRuby.range(3).map { |i| 1 / i }.sum },
    ParaRuby::CompileError => -> { ParaRuby.range(3).map { |i| puts i } },
    ParaRuby::ShapeError => -> { ParaRuby.range(3) + ParaRuby.range(4) },
    ParaRuby::OutOfMemory => -> { ParaRuby.range(2**55).compute }
  }.freeze

  def test_each_kind_of_error_starts_at_the_call
    MISTAKES.each do |error_class, mistake|
      error = assert_raises(error_class, &mistake)
      path, line = mistake.source_location

      assert_instance_of error_class, error
      assert_match(/\A#{Regexp.escape(path)}:#{line}:/, error.backtrace.first)
      assert_equal line, error.backtrace_locations.first.lineno
      assert_equal error.backtrace, Marshal.load(Marshal.dump(error)).backtrace
    end
  end

  def test_the_users_own_errors_are_left_alone
    error = assert_raises(KeyError) { ParaRuby.with(threads: 1) { raise KeyError } }

    refute_kind_of internal(:UserBacktrace), error
  end

  def test_methods_show_their_own_parameters_and_source_before_and_after_the_first_use
    lines = run_ruby(<<~RUBY).lines(chomp: true)
      def show(method) = method.source_location.then { |path, line| p method.parameters, File.readlines(path)[line - 1][/def \\w+/] }
      2.times { show(ParaRuby.method(:zeros)) && ParaRuby.zeros(1) }
      show(ParaRuby.zeros(1).method(:clone))
    RUBY

    assert_equal [*["[[:rest, :shape], [:key, :dtype]]", '"def zeros"'] * 2, "[[:key, :freeze]]", '"def clone"'], lines
  end

  def test_a_method_can_be_replaced_through_an_alias_and_put_back
    assert_equal "[:stand_in, 3]\n", run_ruby(<<~RUBY)
      module ParaRuby
        class << self
          alias real_range range
          def range(_) = :stand_in
          $first = ParaRuby.range(3)
          alias range real_range
        end
      end
      p [$first, ParaRuby.range(3).sum]
    RUBY
  end

  def test_nothing_traces_the_process
    assert_equal "0\n", run_ruby("ParaRuby.range(3).sum; p ObjectSpace.each_object(TracePoint).count(&:enabled?)")
  end

  def test_ruby_prints_it_so_unless_it_is_debugging
    script = "ParaRuby.range(3); $DEBUG = ARGV.any?; ParaRuby.range(3).sum { 1 / _1 }"
    usual, debugging = [[], ["debug"]].map do |arguments|
      Open3.capture2e(RbConfig.ruby, "-I", LIB, "-rpararuby", "-e", script, *arguments).first
    end

    assert_match(/\A-e:1:in .<main>.: divided by 0.*\(ZeroDivisionError\)\n\z/, usual)
    assert_match(%r{^\S+/lib/pararuby/.*: divided by 0}, debugging)
  end
end
