# frozen_string_literal: true

module ParaRuby
  # Indexing with arrays, by NumPy's rule: they broadcast against each other, and their shape takes the place of the
  # axes that they index.
  class Gather
    # What a number or a range picks along one axis. A number has no extent.
    Slice = Struct.new(:start, :extent, :step)

    # NDArray#[], if any index is an array.
    def self.call(array, indices)
      indices = indices.map { |each| index(each) }
      only = indices.first if indices.size == 1
      return Mask.apply(array, only) if only.is_a?(NDArray) && only.dtype == :bool

      new(array, Native.slices(array, indices).map { |slice| slice.is_a?(Array) ? Slice.new(*slice) : slice }).result
    rescue StandardError => e
      raise UserBacktrace.mark(e)
    end

    # A list becomes an NDArray, and anything else stays as it is.
    def self.index(index)
      return index unless index.is_a?(Array)
      return Native.from_nested(index, :int64) if index.flatten.empty?

      Import.array(index, nil)
    rescue TypeError => e
      raise TypeError, "a list of indices holds Integers, or true and false: #{e.message}"
    end

    # There is a selection for each axis: an NDArray, or a Slice.
    def initialize(array, selections)
      @array = array
      @selections = selections
      @lengths = array.shape
      @strides = Arguments.strides(@lengths)
      @indices = {}
      selections.each_with_index { |index, axis| @indices[axis] = positions(index, axis) if index.is_a?(NDArray) }
    end

    def result
      before, after = sliced_axes
      middle = common_shape
      shape = Arguments.shape(counts(before) + middle + counts(after))
      strides = steps(before) + middle.map { 0 } + steps(after)
      Native.gather(@array, shape, offset, strides, spread(shape, after.size), Site.of_caller(:[]))
    end

    private

    def positions(index, axis)
      dtype = index.dtype
      return index.cast(:int64) if dtype == :uint64
      return mask_positions(index, axis) if dtype == :bool
      return index if Dtypes.integer?(dtype)

      raise TypeError, "an array as an index holds integers or bools, not #{dtype.inspect}"
    end

    def mask_positions(mask, axis)
      return Mask.positions(mask) if mask.shape == [@lengths[axis]]

      raise ShapeError, "a mask of shape #{mask.shape} does not fit axis #{axis} of shape #{@lengths}"
    end

    # The axes that ranges index, before the others and after them.
    def sliced_axes
      sliced, picked = @lengths.each_index.partition { |axis| !@indices.key?(axis) && @selections[axis].extent }
      before, after = sliced.partition { |axis| axis < picked.fetch(0) }
      return [before, after] if after.all? { |axis| axis > picked.fetch(-1) }

      raise IndexError, "a range between array indices, or between one and a number, leaves the order of the axes " \
                        "open; index in two steps"
    end

    def common_shape
      @indices.values.map(&:shape).inject do |common, shape|
        Broadcast.shape(common, shape) || raise(ShapeError, "indices of shapes #{common} and #{shape} do not broadcast")
      end
    end

    # Each index at every element of the result, with the length and the stride of its axis.
    def spread(shape, trailing)
      @indices.map do |axis, index|
        [Broadcast.to(index.reshape(index.shape + Array.new(trailing, 1)), shape), @lengths[axis], @strides[axis]]
      end
    end

    def counts(axes) = axes.map { |axis| @selections[axis].extent }

    def steps(axes) = axes.map { |axis| @selections[axis].step * @strides.fetch(axis) }

    def offset
      @lengths.each_index.sum { |axis| @indices.key?(axis) ? 0 : @selections[axis].start * @strides.fetch(axis) }
    end
  end
end
