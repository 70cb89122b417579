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

        unknown = why_no_shape(array)
        shape = "shape=#{array.shape} " unless unknown
        "#<#{array.class} #{shape}dtype=#{array.dtype.inspect} #{unknown || values(array)}>"
      end

      def explain(array, as_ir)
        passes = Native.explain(array, as_ir, Settings.context)
        texts = passes.each_with_index.map do |(steps, source), number|
          lines = steps.map { |text, site| site ? "  #{text}, from #{place(Site.fetch(site))}" : "  #{text}" }
          title = source.empty? ? "Nothing is pending:" : "Pass #{number + 1} of #{passes.size} fuses:"
          [title, *lines, "", source].join("\n")
        end
        [*array.__send__(:derived)[:fold], *texts].join("\n")
      end

      def failure(error) = "raises #{error.class}: #{error.message}"

      private

      def why_no_shape(array)
        "pending" if Native.symbolic_shape([array]) && !Native.resolve(array, PATIENCE, Settings.context)
      rescue StandardError, Site::Fault => e
        failure(e)
      end

      def place(site) = "#{site.path}:#{site.line}"

      def values(array)
        return "[]" if array.empty?

        shape = array.ndim.between?(1, EDGES.size) ? array.shape : [array.size]
        stretches = [] # : Array[[Integer, Integer]]
        template = outline(shape, 0) { |first, past| stretches.push([first, past]).then { "%s" } }
        runs = Native.peek(array, stretches, PATIENCE, Settings.context)
        runs ? format(template, *runs.map { |run| run.inspect[1...-1] }) : "pending"
      rescue StandardError, Site::Fault => e
        failure(e)
      end

      # Nested lists, with the block's text for each stretch of neighbouring elements.
      def outline(shape, offset, &block)
        length, inner = shape.fetch(0), shape.drop(1)
        edge = EDGES.fetch(inner.size)
        ends = if length <= 2 * edge + (inner.empty? ? 4 : 0)
                 [0...length]
               else
                 [0...edge, (length - edge)...length]
               end
        row_size = inner.inject(1, :*) # : Integer
        texts = ends.map do |range|
          next yield(offset + range.begin, offset + range.end) if inner.empty?

          range.map { |row| outline(inner, offset + row * row_size, &block) }.join(", ")
        end
        "[#{texts.join(", ..., ")}]"
      end
    end
  end
end
