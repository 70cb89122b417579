# frozen_string_literal: true

module ParaRuby
  # Binary searches in sorted vectors.
  module Sorted
    # A merge searches all of both vectors only for every this-manyth element, and between two of those for the rest.
    MERGE_STEP = 16

    class << self
      # Raises unless the vector is in the order that `sort` gives. A vector remembers that it is.
      def check(array, name, role)
        return if array.size < 2 || known?(array)

        flat = Comparison.flat(array)
        descents = Blocks.map(Comparison.before(flat.dtype), [flat[1..], flat[0...-1]], [array.size - 1], name:)
        return vouch(array) unless (index = Native.find(descents, Settings.context))

        raise ArgumentError, "the #{role} of #{name} must be sorted, but #{array[index]} at index #{index} " \
                             "comes before #{array[index + 1]}"
      end

      def vouch(array) = array.tap { array.__send__(:derived)[:sorted] = true }

      def known?(array) = array.__send__(:derived).key?(:sorted)

      # For each value, how many elements come before it.
      def search(array, values)
        return Constructors.constant([values.size], 0, :int64).reshape(values.shape) if array.empty?

        sorted = Comparison.flat(array)
        before = Comparison.before(sorted.dtype)
        block = ->(value) { first_false(0, sorted.size) { |position| before.call(sorted[position], value) } }
        Blocks.map(block, [Comparison.flat(values)], values.shape, name: :searchsorted)
      end

      # The vectors have one dtype.
      def merge(left, right)
        return left.empty? ? right : left if left.empty? || right.empty?

        left_is_next = left_is_next(Comparison.flat(left), Comparison.flat(right))
        size = left.size + right.size
        marks = marks(left_is_next, left.size, size)
        block = lambda do |place|
          taken = first_false(marks[place / MERGE_STEP], MERGE_STEP - 1) { |i| left_is_next.call(i, place - 1 - i) }
          taken = taken.clamp(place - right.size, place).clamp(0, left.size)
          left_is_next.call(taken, place - taken) ? left[taken] : right[place - taken]
        end
        Blocks.tabulate(block, [size], dtype: left.dtype, name: :merge_sorted)
      end

      # The first of `count` positions from `first` for which the block is false, or the one after them. The steps
      # depend only on `count`, so all lanes take them together.
      def first_false(first, count)
        while count.positive?
          half = (count + 1) / 2
          first += half if yield(first + half - 1)
          count -= half
        end
        first
      end

      private

      # Whether left[i] comes before right[j] in the merge, where either may be out of range.
      def left_is_next(left, right)
        before = Comparison.before(left.dtype)
        ->(i, j) { i < left.size && j >= 0 && (j >= right.size || !before.call(right[j], left[i])) }
      end

      # How many of the elements before each step of the merge come from the left.
      def marks(left_is_next, left_size, size)
        block = ->(step) { first_false(0, left_size) { |i| left_is_next.call(i, step * MERGE_STEP - 1 - i) } }
        Blocks.tabulate(block, [(size - 1) / MERGE_STEP + 1], name: :merge_sorted)
      end
    end
  end
end
