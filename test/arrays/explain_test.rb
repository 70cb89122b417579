# frozen_string_literal: true

require "helper"

class ExplainTest < ParaRubyTest
  def test_the_ir_is_what_the_architecture_page_shows
    ir = ParaRuby.array([1, 2, 3]).map { |n| n.odd? ? n * n : n % 7 }.explain(ir: true)[/^sink store\n.*/m]

    assert_match(/^      v10: integer = multiply v2 v2$/, ir)
    assert_includes File.read(File.expand_path("../../docs/architecture.md", __dir__)), ir
  end

  def test_the_ir_has_each_function_with_its_floats_and_names
    ir = ParaRuby.array([1.0]).map { |x| Math.sin(x) * 0.1 }.cumsum.explain(ir: true)

    assert_equal %w[element combine finish], ir.scan(/^\w+$/)
    assert_match(/^sink scan\ninputs float64$/, ir)
    assert_match(/float64 = constant #0\.1$/, ir)
    assert_match(/float64 = math "sin" v\d+$/, ir)
  end
end
