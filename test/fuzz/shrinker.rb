# frozen_string_literal: true

require_relative "node"

module Fuzz
  # Makes a program smaller for as long as it fails in the same way. The block runs a program and
  # gives its Verdict.
  class Shrinker
    SIMPLEST = {
      int: %w[1 x], number: %w[1 0.5], maybe: %w[1 nil], float: %w[0.5 y], word: %w[1], wide: %w[1],
      bool: %w[true false], condition: %w[true false], bound: %w[1 2], index: %w[0], divisor: %w[3], modulus: %w[3],
      shift: %w[1], exponent: %w[2], series: %w[(0..1)], range: %w[(0..1)], pair: ["[1, 0.5]"],
      %i[int float] => ["[1, 0.5]"]
    }.freeze
    # Each try may cost a compile.
    MOST_TRIES = 400

    def initialize(program, verdict, &run)
      @program = program
      @verdict = verdict
      @run = run
      @tried = {}
    end

    # Gives the smallest program found, and its verdict.
    def shrink
      shrink_rows
      loop do
        before = @program
        shrink_tree
        break if @program.equal?(before)
      end
      shrink_rows
      [@program, @verdict]
    end

    private

    def shrink_rows
      return if @verdict.row && adopt?(@program.with(rows: [@verdict.row]))

      # The fault needs its neighbours in other lanes, or is not about one row.
      nil while !@program.rows.one? && halves(@program.rows).any? { adopt?(@program.with(rows: _1)) }
    end

    def halves(rows) = rows.each_slice((rows.size + 1) / 2)

    # One pass from the root down, so that large cuts come first.
    def shrink_tree
      position = 0
      while (node = [@program.tree, *@program.tree.descendants][position])
        position += 1 unless replacements(node).any? { adopt?(@program.with(tree: @program.tree.replace(node, _1))) }
      end
    end

    def replacements(node)
      candidates = node.type == :body ? shorter_bodies(node.parts) : simpler_expressions(node)
      length = node.source.size
      candidates.select { _1.source.size < length }
    end

    # Without one statement, or with one replaced by a body inside it.
    def shorter_bodies(statements)
      statements.each_index.reverse_each.flat_map do |index|
        next [] if statements[index].type == :block

        inner = statements[index].type == :statement ? statements[index].children.select { _1.type == :body } : []
        [[], *inner.map(&:parts)].map { Node.new(:body, statements.take(index) + _1 + statements.drop(index + 1)) }
      end
    end

    def simpler_expressions(node)
      SIMPLEST.fetch(node.type, []).map { Node.new(node.type, [_1]) } +
        node.descendants.select { _1.type == node.type }.first(4)
    end

    def adopt?(candidate)
      key = candidate.to_s
      return false if @tried.size >= MOST_TRIES || @tried.key?(key)

      verdict = @tried[key] = @run.call(candidate)
      return false unless verdict.signature == @verdict.signature

      @program = candidate
      @verdict = verdict
      true
    end
  end
end
