# frozen_string_literal: true

require "helper"

class ExplainTest < ParaRubyTest
  RUBY = [RbConfig.ruby, "-I#{File.expand_path("../../lib", __dir__)}", "-rpararuby", "-e"].freeze
  PAGE = File.read(File.expand_path("../../docs/internals/architecture.md", __dir__), encoding: "UTF-8")

  def test_the_ir_is_what_the_architecture_page_shows
    ir = ParaRuby.array([1, 2, 3]).map { |n| n.odd? ? n * n : n % 7 }.explain(ir: true)[/^sink store\n.*?return.*?$/m]

    assert_match(/^      v10: integer = multiply v2 v2$/, ir)
    assert_includes PAGE, ir
  end

  def test_the_ir_after_the_passes_is_what_that_page_shows
    bytes = ParaRuby.zeros(1000, dtype: :uint8).compute
    stencil = bytes.stencil(dtype: :uint8) { |g| (-1..1).inject(0) { |most, d| most | g[d] } }
    ir = ParaRuby.with(device: :cpu) { stencil.explain(ir: true) }[/^fast element after hoisting\n.*?return.*?$/m]

    assert_includes PAGE, ir
  end

  def test_the_ir_has_each_function_with_its_floats_and_names
    ir = ParaRuby.array([1.0]).map { |x| Math.sin(x) * 0.1 }.cumsum.explain(ir: true)

    assert_equal %w[element combine finish], ir.scan(/^\w+$/)
    assert_match(/^sink scan\ninputs float64$/, ir)
    assert_match(/float64 = constant #0\.1$/, ir)
    assert_match(/float64 = math "sin" v\d+$/, ir)
  end

  def test_a_variable_switches_passes_off_however_it_is_typed
    script = "puts((ParaRuby.range(9).map { |n| 3.times.sum { n * _1 } }.explain(ir: true) rescue $!.message))"
    run = ->(list) { IO.popen({ "PARARUBY_DISABLED_PASSES" => list }, [*RUBY, script], &:read) }

    assert_includes run.call(""), "element after unrolling"
    refute_match(/after (unrolling|dce)/, run.call(" Unrolling, loop-versioning  DCE\r"))
    assert_match(/has "unroll", but the passes are cse, dce, unrolling/, run.call("unroll"))
  end
end
