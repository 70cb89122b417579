# frozen_string_literal: true

require_relative "dtypes"

module GraphFuzz
  # An element that raises one of these classes when it is needed.
  Failure = Struct.new(:classes) do
    def self.among(values) = (new(values.grep(self).flat_map(&:classes).uniq) if values.any?(self))

    # The block's value, unless it raises or one of the operands has failed.
    def self.unless_failed(operands)
      among(operands) || yield
    rescue ZeroDivisionError, RangeError, IndexError => e
      new([e.class])
    end
  end

  # A Float that regrouping or rounding may move by up to `tolerance`.
  Near = Struct.new(:value, :tolerance) do
    def inspect = "#{value} +- #{tolerance}"
  end

  # What an array should hold: its elements in a row-major Ruby Array. With no axes it stands for one Ruby value.
  class Tensor
    attr_reader :shape, :dtype, :elements
    # Its variable in the script.
    attr_accessor :name
    alias to_s name

    def self.value(value) = new([], nil, [value])
    def self.raising(*classes) = value(Failure.new(classes))
    def self.vector(dtype, elements) = new([elements.size], dtype, elements)

    # Every sum of one number from each list, in row-major order.
    def self.sums(lists) = lists.inject([0]) { |sums, list| sums.flat_map { |sum| list.map { sum + _1 } } }

    def initialize(shape, dtype, elements)
      raise ArgumentError, "#{elements.size} elements for #{shape}" unless shape.inject(1, :*) == elements.size

      @shape = shape
      @dtype = dtype
      @elements = elements
    end

    def rank = shape.size
    def size = elements.size
    def empty? = elements.empty?
    def is?(kind) = Dtypes.is?(dtype, kind)
    def failure = Failure.among(elements)
    def numbers = elements.flatten.grep(Numeric)
    def strides = shape.each_index.map { shape.drop(_1 + 1).inject(1, :*) }
    def indices = shape.inject([[]]) { |all, length| all.flat_map { |index| Array.new(length) { index + [_1] } } }

    def reshape(shape) = Tensor.new(shape, dtype, elements)
    def with(elements, dtype = self.dtype) = Tensor.new(shape, dtype, elements)
    def cast(dtype) = dtype == self.dtype ? reshape(shape) : map(dtype) { Dtypes.cast(_1, dtype) }
    def promote(dtype) = dtype == self.dtype ? reshape(shape) : map(dtype) { Dtypes.promote(_1, dtype) }

    # The block takes an element of this tensor and one of each of the others.
    def map(dtype, *others)
      with(elements.zip(*others.map(&:elements)).map { |row| Failure.unless_failed(row) { yield(*row) } }, dtype)
    end

    # The elements at these row-major positions.
    def take(shape, positions) = Tensor.new(shape, dtype, positions.map { elements.fetch(_1) })

    # Takes a list of positions for each axis.
    def pick(lists, strides = self.strides)
      take(lists.map(&:size), Tensor.sums(lists.zip(strides).map { |list, stride| list.map { _1 * stride } }))
    end

    def transpose(axes)
      axes == axes.sort ? reshape(shape) : pick(shape.values_at(*axes).map { [*0..._1] }, strides.values_at(*axes))
    end

    def broadcast(target)
      padded = reshape([1] * (target.size - rank) + shape)
      return padded if padded.shape == target

      padded.pick(target.zip(padded.shape).map { |length, own| own == 1 ? [0] * length : [*0...length] })
    end

    def lines(axis)
      moved = transpose(with_last(axis)).elements
      length = shape[axis]
      Array.new(shape_without(axis).inject(1, :*)) { moved[_1 * length, length] }
    end

    # The block gives one value for each line along the axis, or with no axis for all the elements.
    def across(axis, dtype)
      values = (axis ? lines(axis) : [elements]).map { |line| Failure.unless_failed(line) { yield line } }
      axis && rank > 1 ? Tensor.new(shape_without(axis), dtype, values) : Tensor.value(values.first)
    end

    # The block takes each line along the axis in turn, and gives a line of `length` elements.
    def along(axis, dtype = self.dtype, length = shape[axis], &)
      moved = Tensor.new([*shape_without(axis), length], dtype, lines(axis).flat_map(&))
      moved.transpose(Array.new(rank) { with_last(axis).index(_1) })
    end

    private

    def with_last(axis) = [*0...rank].tap { _1 << _1.delete_at(axis) }
    def shape_without(axis) = shape.dup.tap { _1.delete_at(axis) }
  end
end
