# frozen_string_literal: true

module ParaRuby
  # One call of `put`. Each row of the result looks up whether it is replaced, and by which row of the values, so the
  # last duplicate wins on any device and no element is written twice.
  class Replacement
    def initialize(array, index)
      @shape = array.shape
      index = Arguments.array(index) if index.is_a?(Array)
      @rows = index.is_a?(NDArray) && index.dtype == :bool ? Mask.rows_of(array, index) : array
      @length = @rows.shape.first || raise(ShapeError, "an array of shape [] has no rows")
      @index = index
    end

    def with(values)
      values = values.is_a?(NDArray) ? values.cast(@rows.dtype) : import(values)
      picked, replaced, places = look_up(values.ndim >= @rows.ndim)
      values = fitted(values, picked)
      return @rows.reshape(@shape) if @rows.empty? || values.empty?

      merge(values.flatten, replaced, places).reshape(@shape)
    end

    private

    def import(values)
      nested = Import.array([values], @rows.dtype)
      nested.reshape(nested.shape.drop(1))
    end

    # The shape that the index picks, which rows it picks, and for each of those its place among the picked. A mask is
    # counted only if each of its rows has a value of its own.
    def look_up(distinct)
      return look_up_slice unless @index.is_a?(NDArray)
      return look_up_list(@index) unless @index.dtype == :bool

      mask = @index.flatten
      return [[1], mask, Constructors.constant([@length], 0, :int64)] unless distinct

      positions = Mask.positions(mask)
      [positions.shape, mask, PositionIndex.new(positions, @length).places]
    end

    def look_up_slice
      first, picked, step = Native.slices(@rows, [@index]).first
      shape = [*picked]
      count = picked || 1
      places = Blocks.tabulate(->(row) { (row - first) % step == 0 ? (row - first) / step : -1 }, [@length])
      [shape, places.map { |place| place >= 0 && place < count }, places]
    end

    def look_up_list(index)
      positions = Constructors.range(@length)[index].flatten
      order = positions.argsort
      marks = PositionIndex.new(positions[order], @length)
      [index.shape, marks.mask, order.empty? ? order : order[marks.places]]
    end

    def fitted(values, picked)
      shape = picked + @rows.shape.drop(1)
      Broadcast.to(values, shape) ||
        raise(ShapeError, "put cannot broadcast values of shape #{values.shape} to #{shape}, which the index picks")
    end

    # Only the element that is used is computed, so only it can fail.
    def merge(values, replaced, places)
      width = @rows.size / @length
      replaced = Native.view(replaced, [@length, width], 0, [1, 0])
      places = Native.view(places, [@length, width], 0, [1, 0])
      sources = width == 1 ? places : places.map_with_index { |place, _row, column| place * width + column }
      fresh = Native.where(replaced, values[sources])
      old = Native.where(~replaced, @rows)
      Blocks.map(->(replace, x, y) { replace ? x : y }, [replaced, fresh, old], replaced.shape, dtype: @rows.dtype)
    end
  end
end
