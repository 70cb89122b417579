# frozen_string_literal: true

require_relative "grammar"
require_relative "node"
require_relative "values"

module Fuzz
  # Turns the grammar's templates into trees. `room` is about how many more nodes a tree may have.
  class Expander
    RULES = Grammar::EXPRESSIONS.merge(Grammar::STATEMENTS).freeze
    PLACEHOLDER = /(<@?[a-z_]+(?: \w+:\w+)*>)/
    NAME = /\$([a-z])(?::([a-z]+))?/
    # Types that exist only where the scope has them.
    SCOPED = /<@?(\w+_target|ints|floats|jump)>/
    ROOM_FOR_A_BODY = 5
    DIGEST_OPERATORS = { int: "^", word: "^", bool: "^", float: "+" }.freeze

    def initialize(random, values)
      @random = random
      @values = values
      @names = 0
    end

    # Gives the node, and the scope that the statements after it have.
    def statement(templates, scope, room)
      template = choose(templates, scope, room)
      names = new_names(template)
      declared = template.scan(NAME).select(&:last)
      after = declared.reduce(scope) { |inner, (letter, type)| inner.with_local(names[letter], type.to_sym) }
      [fill(:statement, template, scope, room, names), after]
    end

    # Gives the node, and the scope at its end.
    def body(scope, room)
      statements = []
      while statements.empty? || room.positive?
        node, scope = statement(RULES[:statement], scope, room)
        statements << node
        room -= 1 + (node.size / 2)
      end
      [Node.new(:body, statements), scope]
    end

    def valued_body(type, scope, room)
      statements, scope = body(scope, room)
      Node.new(type, [statements, "\n", digest(type, scope, 3)])
    end

    # An expression that also depends on the latest locals, so that little of a program is dead code.
    def digest(type, scope, room)
      node = expression(type, scope, room)
      locals = scope[:"#{type}_target"].keys.last(4)
      operator = DIGEST_OPERATORS[type]
      operator && locals.any? ? Node.new(type, [node, locals.map { " #{operator} #{_1}" }.join]) : node
    end

    def expression(type, scope, room)
      template = choose(templates(type, scope, room), scope, room)
      fill(type, template, scope, room, new_names(template))
    end

    private

    def templates(type, scope, room)
      local = scope[type]
      return RULES.fetch(type, {}).merge(local) unless Grammar::LEAVES.key?(type)

      calls, variables = local.partition { |template, _| template.match?(PLACEHOLDER) }.map(&:to_h)
      room.positive? ? RULES[type].merge(calls) : Grammar::LEAVES[type].merge(variables)
    end

    def choose(templates, scope, room)
      total = templates.values.sum
      loop do
        point = @random.rand * total
        template, = templates.find { |_, weight| (point -= weight).negative? }
        return template if template && usable?(template, scope, room)
      end
    end

    def usable?(template, scope, room)
      (room >= ROOM_FOR_A_BODY || !template.include?("body")) &&
        template.scan(SCOPED).none? { |(type)| scope[type.to_sym].empty? }
    end

    def new_names(template) = template.scan(NAME).map(&:first).uniq.to_h { [_1, "#{_1}#{@names += 1}"] }

    def fill(type, template, scope, room, names)
      pieces = template.split(PLACEHOLDER).reject(&:empty?)
      bodies = template.scan("body").size
      operands = pieces.grep(PLACEHOLDER).size - bodies
      parts = pieces.map do |piece|
        next piece.gsub(NAME) { names[Regexp.last_match(1)] } unless piece.match?(PLACEHOLDER)

        share = piece.include?("body") ? @random.rand(room / bodies) : operand_room(type, room, operands)
        placeholder(piece, scope, share, names)
      end
      Node.new(type, parts)
    end

    def operand_room(type, room, operands)
      return [0, 1, 1, 2, 2, 3, 4, 7].sample(random: @random) / operands if type == :statement

      # Only a type with leaves spends room: the others merely name a kind of operand.
      room -= 1 if Grammar::LEAVES.key?(type)
      room.positive? ? (room + @random.rand(operands)) / operands : 0
    end

    def placeholder(text, scope, room, names)
      type, *options = text[1..-2].split
      scope = options.map { _1.split(":") }.reduce(scope) do |inner, (key, value)|
        names.key?(key) ? inner.with_readable(names[key], value.to_sym) : inner.with_jump(key.to_sym, value.to_sym)
      end
      subtree(type, scope, room)
    end

    def subtree(type, scope, room)
      case type
      when "body" then body(scope, room).first
      when /\A@/ then Node.new(:promised, [subtree(type[1..], scope, room)])
      when /_body\z/ then valued_body(type.delete_suffix("_body").to_sym, scope, room)
      when /_literal\z/ then Node.new(:literal, [Values.literal(@values.public_send(type.delete_suffix("_literal")))])
      else expression(type.to_sym, scope, room)
      end
    end
  end
end
