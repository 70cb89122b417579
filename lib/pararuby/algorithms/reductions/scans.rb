# frozen_string_literal: true

module ParaRuby
  # Every kind of scan is one scan over all elements, which may start afresh at some.
  module Scans
    LOW_HALF = (1 << 32) - 1
    # A scan in order is shared out in pieces of whole lines or segments: at least this long, and at most this many.
    SHORTEST_PIECE = 1 << 14
    MOST_PIECES = 4096

    class << self
      # Gives the block the array with that axis last, and undoes that for its result.
      def along(array, axis, name)
        axis = Arguments.line_axis(axis, array.shape, name)
        last = array.ndim - 1
        return yield(array) if axis == last

        order = (0..last).to_a
        order[axis], order[last] = last, axis
        yield(array.transpose(*order)).transpose(*order)
      end

      def sums(lines) = Native.cumsum(lines, line_heads(lines), Site.of_caller(:cumsum))

      def inclusive(lines, fold) = fold.scan(lines, line_heads(lines), fold.firsts(lines)) { line_restarts(lines) }

      # Each element moves one place on, and the init takes the place of the first.
      def exclusive(lines, fold)
        moved = lines.empty? ? lines : moved_on(lines)
        fold.scan(moved, line_heads(lines), Broadcast.stretch(fold.init, lines.shape)) { line_restarts(lines) }
      end

      def segmented(values, segments, fold)
        offsets = segments.offsets
        # Left pending, these would make all that is zipped with them too heavy to stay pending itself.
        heads = PositionIndex.new(offsets[0...-1], values.size).mask.compute
        fold.scan(values, heads, fold.firsts(values)) { restarts_among(offsets, values.size) }
      end

      # A block has no unsigned subtraction, so such numbers go by halves.
      def subtraction(dtype)
        return ->(a, b) { a - b } unless dtype == :uint64

        lambda do |a, b|
          high, low = (a >> 32) - (b >> 32), (a & LOW_HALF) - (b & LOW_HALF)
          low.negative? ? (high - 1) * (LOW_HALF + 1) + (low + LOW_HALF + 1) : high * (LOW_HALF + 1) + low
        end
      end

      private

      def moved_on(lines)
        outer = lines.shape[0...-1] || []
        Constructors.concat([Constructors.constant([*outer, 1], 0, lines.dtype), lines[*outer.map { 0.. }, 0...-1]], -1)
      end

      def piece_length(size) = [SHORTEST_PIECE, size / MOST_PIECES].max

      def line_restarts(lines)
        length = lines.shape.fetch(-1)
        step = (piece_length(lines.size) / length + 1) * length
        step.step(lines.size - 1, step).to_a
      end

      def restarts_among(offsets, size)
        step, count = piece_length(size), offsets.size - 1
        after = ->(piece) { offsets[Sorted.first_false(0, count) { |k| offsets[k] < (piece + 1) * step }] }
        Blocks.tabulate(after, [size / step]).to_a.uniq - [size]
      end

      # Where each line along the last axis starts, or nil if there is only one.
      def line_heads(lines)
        length = lines.shape.fetch(-1)
        Blocks.tabulate(->(_line, position) { position.zero? }, [lines.size / length, length]) if lines.size > length
      end
    end
  end
end
