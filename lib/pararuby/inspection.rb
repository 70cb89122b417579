# frozen_string_literal: true

module ParaRuby
  # Text about an array: its edge values, and its plan.
  module Inspection
    PATIENCE = 0.2
    # How many entries are shown at each end of an axis, from the last axis outward.
    EDGES = [3, 3, 1, 1].freeze

    class << self
      def summary(array)
        return "#<#{array.class} freed>" if Native.freed?(array)

        "#<#{array.class} shape=#{array.shape} dtype=#{array.dtype.inspect} #{values(array)}>"
      end

      def explain(array)
        passes = Native.explain(array, Settings.context)
        passes.each_with_index.map do |(steps, source), number|
          lines = steps.map { |text, site| site ? "  #{text}, from #{place(Site.fetch(site))}" : "  #{text}" }
          title = source.empty? ? "Nothing is pending:" : "Pass #{number + 1} of #{passes.size} fuses:"
          [title, *lines, "", source].join("\n")
        end.join("\n")
      end

      private

      def place(site) = "#{site.path}:#{site.line}"

      def values(array)
        return "[]" if array.empty?

        shape = array.ndim.between?(1, EDGES.size) ? array.shape : [array.size]
        stretches = []
        outline(shape, 0) { |stretch| stretches.push(stretch).then { "" } }
        runs = Native.peek(array, stretches, PATIENCE, Settings.context)
        runs ? outline(shape, 0) { runs.shift.map(&:inspect).join(", ") } : "pending"
      rescue StandardError, ScriptError => e
        "raises #{e.class}: #{e.message}"
      end

      # Nested lists, with the block's text for each [begin, end] of neighbouring elements.
      def outline(shape, offset, &block)
        length, *inner = shape
        edge = EDGES.fetch(inner.size)
        ends = length <= 2 * edge + (inner.empty? ? 4 : 0) ? [0...length] : [0...edge, (length - edge)...length]
        texts = ends.map do |range|
          next yield [offset + range.begin, offset + range.end] if inner.empty?

          range.map { |row| outline(inner, offset + row * inner.inject(:*), &block) }.join(", ")
        end
        "[#{texts.join(", ..., ")}]"
      end
    end
  end
end
