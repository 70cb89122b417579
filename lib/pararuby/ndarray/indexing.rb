# frozen_string_literal: true

module ParaRuby
  # Parts and rearrangements of an array. None copies anything.
  class NDArray
    # The positions that an index picks along one axis. A number has no count, and drops the axis.
    class Selection
      attr_reader :first, :count, :step

      def initialize(index, length, axis)
        @length = length
        @axis = axis
        @step = 1
        case index
        when Range then select_range(index)
        when Enumerator::ArithmeticSequence then select_range(index, integer(index.step))
        else select_one(index)
        end
      end

      private

      def select_one(index)
        @first = position(index)
        out_of_range(index) unless (0...@length).cover?(@first)
      end

      # As with Array, a range's low end may lie just past the last position, and its high end is cut short.
      def select_range(range, step = 1)
        raise ArgumentError, "the step of #{range.inspect} is zero" if step.zero?

        start, finish = start_of(range, step), finish_of(range, step)
        out_of_range(range) unless (0..@length).cover?(step.positive? ? start : finish)
        @count = count = [((finish - start) / step) + 1, 0].max
        @first = count.zero? ? 0 : start
        @step = count > 1 ? step : 1
      end

      def start_of(range, step)
        return step.positive? ? 0 : @length - 1 if range.begin.nil?

        start = position(range.begin)
        step.positive? ? start : [start, @length - 1].min
      end

      def finish_of(range, step)
        return step.positive? ? @length - 1 : 0 if range.end.nil?

        finish = position(range.end) - (range.exclude_end? ? step <=> 0 : 0)
        step.positive? ? [finish, @length - 1].min : [finish, 0].max
      end

      def position(index) = integer(index).then { |number| number.negative? ? number + @length : number }

      def integer(index)
        if [true, false].include?(index)
          raise TypeError, "#{index} is not an index. `==` and `!=` compare whole arrays: use `eq` or `ne` to " \
                           "compare elements, and `0..` for a whole axis"
        end
        Integer.try_convert(index) ||
          raise(TypeError, "an index is an Integer, a Range, a Range with a step or an array, not #{index.class}")
      end

      def out_of_range(index)
        raise IndexError, "index #{index.inspect} is out of range for axis #{@axis}, of length #{@length}"
      end
    end
    private_constant :Selection

    # Each index is a number, a range or a range with a step. Axes left over are taken whole, and a number for every
    # axis gives the element itself. An array of integers gathers, and one of bools is a mask.
    # @example
    #   matrix = ParaRuby.array([[1, 2, 3], [4, 5, 6]])
    #   matrix[1, -1] # => 6
    #   matrix[0.., 1].to_a # => [2, 5]
    #   matrix[matrix > 4].to_a # => [5, 6]
    def [](*indices)
      indices = indices.map { |index| Gather.index(index) }
      only = indices.first if indices.size == 1
      return masked(only) if only.is_a?(NDArray) && only.dtype == :bool

      lengths = shape
      raise IndexError, "#{indices.size} indices are too many for shape #{lengths}" if indices.size > lengths.size

      selections = Array.new(lengths.size) { |axis| selection(indices.fetch(axis, 0..), lengths[axis], axis) }
      indices.any?(NDArray) ? Gather.new(self, selections).result : element_at(selections, Arguments.strides(lengths))
    end

    # The axes in that order, or by default reversed.
    # @example
    #   ParaRuby.array([[1, 2], [3, 4]]).transpose.to_a # => [[1, 3], [2, 4]]
    def transpose(*axes)
      lengths = shape
      axes = axes.first if axes.size == 1 && axes.first.is_a?(Array)
      order = axes.empty? ? lengths.each_index.to_a.reverse : axes.map { |axis| Arguments.axis(axis, lengths) }
      unless order.sort == lengths.each_index.to_a
        raise ShapeError, "transpose needs each axis of shape #{lengths} once, not #{axes}"
      end

      strides = Arguments.strides(lengths)
      Native.view(self, order.map { lengths.fetch(_1) }, 0, order.map { strides.fetch(_1) })
    end

    # The first row, or nil; with a count, an array of at most that many rows.
    # @example
    #   ParaRuby.range(5).first(2).to_a # => [0, 1]
    def first(count = nil)
      found = Symbolic.first(self, count || 1) if count.nil? || (count.is_a?(Integer) && !count.negative?)
      return count ? found : found.first if found
      return Symbolic.unless_failing(self, self) { self[0...row_count(count)] } if count

      self[0] unless rows.zero?
    end

    # The last row, or nil; with a count, an array of at most that many rows.
    # @example
    #   ParaRuby.range(5).last # => 4
    def last(count = nil)
      return self[(rows - row_count(count))..] if count

      self[-1] unless rows.zero?
    end

    # The rows in the opposite order.
    # @example
    #   ParaRuby.range(3).reverse.to_a # => [2, 1, 0]
    def reverse = rows.zero? ? dup : self[(-1..0).step(-1)]

    # The same elements in another shape. One length may be -1, for whatever is left.
    # @example
    #   ParaRuby.range(6).reshape(2, -1).to_a # => [[0, 1, 2], [3, 4, 5]]
    def reshape(*lengths)
      lengths = lengths.first if lengths.size == 1 && lengths.first.is_a?(Array)
      raise ShapeError, "only one length of #{lengths} can be -1" if lengths.count(-1) > 1

      known = Arguments.shape([lengths - [-1]]).inject(1, :*)
      if lengths.include?(-1) && (known.zero? || size % known != 0)
        raise ShapeError, "cannot reshape #{shape} to #{lengths}: no single length fits in place of -1"
      end

      Native.reshape(self, lengths.map { |length| length == -1 ? size / known : length })
    end

    # The same elements along one axis.
    # @example
    #   ParaRuby.array([[1, 2], [3, 4]]).flatten.to_a # => [1, 2, 3, 4]
    def flatten = symbolic? ? dup : Native.reshape(self, [size])

    private

    def selection(index, length, axis) = index.is_a?(NDArray) ? index : Selection.new(index, length, axis)

    def element_at(selections, strides)
      offset = selections.each_index.sum { |axis| selections[axis].first * strides[axis] }
      kept = selections.each_index.select { |axis| selections[axis].count }
      return Native.read(self, offset, offset + 1, Settings.context).first if kept.empty?

      steps = kept.map { |axis| selections[axis].step * strides[axis] }
      Native.view(self, selections.filter_map(&:count), offset, steps)
    end

    def rows = shape.first || raise(ShapeError, "an array of shape [] has no rows")

    def row_count(count)
      raise TypeError, "a count is an Integer, not #{count.inspect}" unless count.is_a?(Integer)
      raise ArgumentError, "negative array size" if count.negative?

      [count, rows].min
    end
  end
end
