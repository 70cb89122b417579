# frozen_string_literal: true

module Fuzz
  # A piece of a program: its type in the grammar, and its text as Strings and further Nodes.
  class Node
    # The twin looks at every value of these types. The exempt forms' inner parts have other types.
    WATCHED = %i[int number maybe magnitude divisor int_pair pair update inexact].freeze

    OPENING = /(?:^ *|[(\[]|, |\s[-+*^|&]?= |\b(?:if|unless|case|when) |\{ \|[^|]*\| )\z/
    CLOSING = /\A(?:\z|[)\],\n]| \})/
    BRACKETS = /(?<group>[(\[{](?:[^()\[\]{}]++|\g<group>)*[)\]}])/

    attr_reader :type, :parts

    def initialize(type, parts)
      @type = type
      @parts = parts
    end

    def children = parts.grep(Node)
    def descendants = children.flat_map { [_1, *_1.descendants] }
    def size = 1 + children.sum(&:size)

    # A copy in which the very node `old` is `new`.
    def replace(old, new)
      return new if equal?(old)

      Node.new(type, parts.map { _1.is_a?(Node) ? _1.replace(old, new) : _1 })
    end

    # Ruby source. With `twin`, the same program reporting to Twin.
    def source(twin: false)
      return parts.map { _1.source(twin:) }.join("\n") if type == :body

      text = join_parts(twin)
      return text unless twin && parts.any?(Node)
      return "Fuzz::Promised.new((#{text}))" if type == :promised

      WATCHED.include?(type) ? "Fuzz::Twin.watch((#{text}))" : text
    end

    private

    def join_parts(twin)
      parts.each_with_index.with_object(+"") do |(part, index), text|
        next text << part if part.is_a?(String)

        line = text[/^.*\z/] || ""
        inner = part.source(twin:).gsub("\n", "\n#{line[/\A */]}")
        delimited = OPENING.match?(line) && CLOSING.match?(parts[index + 1] || "")
        text << (delimited || atomic?(inner) ? inner : "(#{inner})")
      end
    end

    def atomic?(text) = text.gsub(BRACKETS, "").match?(/\A[\w@.:?]*\z/)
  end
end
