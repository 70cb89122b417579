# frozen_string_literal: true

require_relative "captures"
require_relative "expander"
require_relative "program"
require_relative "scope"

module Fuzz
  # Writes the program for a seed.
  class Generator
    INPUTS = [
      *[%i[int64 float64]] * 5, *[%i[int64 int64 float64]] * 3, %i[int64], %i[int64], %i[int64 int64],
      %i[int32 float64 float64], %i[uint8 int64 bool], %i[int64 uint64]
    ].freeze
    INPUT_TYPES = { int64: :int, int32: :int, uint8: :int, uint64: :word, float64: :float, bool: :bool }.freeze
    LOCAL_TYPES = %i[int int int float float number number bool word maybe pair ints floats].freeze
    DIGEST_TYPES = %i[int float].freeze

    # How a local of each type shows in a tuple result.
    OBSERVATIONS = {
      int: [:int, "%s"], float: [:float, "%s"], number: [:number, "%s"], bool: [:bool, "%s"],
      word: [:int, "%1$s >> 32 ^ %1$s & 0xffffffff"], maybe: [:int, "%s || -77"], pair: [%i[int float], "%s"],
      ints: [:int, "%1$s[0] ^ %1$s[1] >> 1 ^ %1$s[2] >> 2 ^ %1$s[3] >> 3"],
      floats: [:float, "%1$s[0] + %1$s[1] * 2 - %1$s[2] * 3 + %1$s[3] * 5"]
    }.freeze

    # Each kind of helper: the captures it reaches, its opening and closing lines, and its calls.
    HELPERS = [
      [0, "module Tools%<n>d\n  module_function\n\n  def work(%<list>s)\n    ", "\n  end\nend",
       ["Tools%<n>d.work(%<list>s)"]],
      [1, "def helper%<n>d(%<list>s)\n  ", "\nend", ["helper%<n>d(%<list>s)"]],
      [2, "lambda%<n>d = lambda do |%<list>s|\n  ", "\nend",
       ["lambda%<n>d.call(%<list>s)", "lambda%<n>d.(%<list>s)", "lambda%<n>d[%<list>s]"]]
    ].freeze

    def self.program(seed) = new(Random.new(seed)).program

    def initialize(random)
      @random = random
      @values = Values.new(random, pick([0, 0.02, 0.08]))
      @expander = Expander.new(random, @values)
      @captures = CAPTURES.sample(4, random:)
      @calls = []
    end

    def program
      helpers = Array.new(pick([0, 0, 1, 1, 2])) { helper(_1) }
      dtypes = pick(INPUTS)
      block, result = block(dtypes.map { INPUT_TYPES[_1] })
      Program.new(definitions: CAPTURES.to_h { [_1.name, _1.define(@values)] },
                  tree: Node.new(:body, [*helpers, block]), dtypes:, rows: rows(dtypes), result:)
    end

    private

    def pick(choices) = choices.sample(random: @random)
    def local_types(more) = [:int] + Array.new(@random.rand(more)) { pick(LOCAL_TYPES) }

    # More rows than the widest kernel has lanes, and seldom a multiple of them.
    def rows(dtypes)
      values = Values.new(@random, pick([0, 0.05, 0.1, 0.3]))
      Array.new(@random.rand(35..75)) { dtypes.map { values.element(_1) } }
    end

    def scope(reach, parameters)
      scope = parameters.reduce(Scope.new) { |inner, (name, type)| inner.with_local(name, type) }
      @captures.select { _1.reach <= reach }.flat_map { _1.uses.to_a }.each do |template, type|
        scope = scope.with(type, template, template.include?("<") ? 8 : 2)
      end
      @calls.select { _1.first <= reach }.reduce(scope) { |inner, (_, type, call)| inner.with(type, call, 40) }
    end

    def helper(number)
      reach, opening, closing, calls = pick(HELPERS)
      types = local_types(0..2)
      parameters = %w[p q r].take(types.size).zip(types)
      result = pick(%i[int int int float float number bool pair maybe word])
      body = @expander.valued_body(result, scope(reach, parameters).with_jump(:return, result), @random.rand(14))
      @calls << [reach, result, format(pick(calls), n: number, list: types.map { "<#{_1}>" }.join(", "))]
      Node.new(:helper, [format(opening, n: number, list: parameters.map(&:first).join(", ")), body, closing])
    end

    # Gives the node and the type that the block yields.
    def block(input_types)
      parameters = %w[x y z].take(input_types.size).zip(input_types)
      reach, jump, opening, closing = block_form(parameters.map(&:first))
      declarations, locals, scope = declare_locals(scope(reach, parameters))
      result = result_type(locals)
      scope = scope.with(:result, result_template(result), 1).with_jump(jump, :result)
      body, scope = @expander.body(scope, @random.rand(8..38))
      ending = result.is_a?(Array) ? tuple_result(locals, scope) : single_result(result, scope)
      [Node.new(:block, [opening, Node.new(:body, declarations + body.parts), "\n  ", ending, closing]), result]
    end

    # Gives the captures it reaches, the keyword that leaves it, and its opening and closing lines.
    def block_form(names)
      list = names.join(", ")
      whole = names.one? ? list : "(#{list})"
      numbered = (1..names.size).map { "_#{_1}" }.join(", ")
      implicit = pick([numbered, RUBY_VERSION >= "3.4" ? "it" : numbered])
      case @random.rand(10)
      when 0 then [1, :return, "def entry(#{whole})\n  ", "\nend\nblock = method(:entry)"]
      when 1 then [2, :return, "block = lambda do |#{whole}|\n  ", "\nend"]
      when 2, 3 then [2, :next, "block = proc do\n  #{list} = #{implicit}\n  ", "\nend"]
      else [2, :next, "block = proc do |#{list}|\n  ", "\nend"]
      end
    end

    # Gives the statements, each local's name and type, and the scope after them.
    def declare_locals(scope)
      types = local_types(1..3)
      declarations = types.map do |type|
        node, scope = @expander.statement(Grammar::DECLARATIONS[type], scope, 0)
        node
      end
      [declarations, declarations.map { _1.parts.first[/\w+/] }.zip(types), scope]
    end

    def result_type(locals)
      return [*locals.map { |_, type| OBSERVATIONS[type].first }, *DIGEST_TYPES] if @random.rand(4).positive?

      pick(locals.map(&:last) & %i[int float number bool word])
    end

    def single_result(type, scope)
      maybe = scope[:maybe_target].keys.last
      # Yielding nil must raise.
      return Node.new(:int, ["#{scope[:int_target].keys.last}.odd? ? #{maybe} : 0"]) if maybe && type == :int

      @expander.digest(type, scope, 4)
    end

    def tuple_result(locals, scope)
      observations = locals.map do |name, type|
        result, template = OBSERVATIONS[type]
        Node.new(result, [format(template, name)])
      end
      members = observations + DIGEST_TYPES.map { @expander.digest(_1, scope, 1) }
      Node.new(:result, ["[", *members.flat_map { [", ", _1] }.drop(1), "]"])
    end

    def result_template(type) = type.is_a?(Array) ? "[#{type.map { result_template(_1) }.join(", ")}]" : "<#{type}>"
  end
end
