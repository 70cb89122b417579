# frozen_string_literal: true

module ParaRuby
  # Checks on what callers pass, with errors that name the cause.
  module Arguments
    SIGNED = (-(1 << 63)..((1 << 63) - 1))
    # What a block can hold exactly.
    INTEGERS = (-(1 << 63)..((1 << 64) - 1))

    class << self
      # Takes the lengths as a list, or as one Array in a list.
      def shape(lengths)
        lengths = lengths.first if lengths.size == 1 && lengths.first.is_a?(Array)
        lengths.each do |length|
          raise TypeError, "a shape is made of Integers, not #{length.inspect}" unless length.is_a?(Integer)
          raise ShapeError, "the shape #{lengths} has a negative length" if length.negative?
        end
        return lengths if SIGNED.cover?(lengths.reject(&:zero?).inject(1, :*))

        raise ShapeError, "the shape #{lengths} has more elements than 64 bits can index"
      end

      # Like `shape`, for a call that needs at least one axis.
      def new_shape(lengths, name)
        shape(lengths).tap { |shape| raise ArgumentError, "#{name} needs a length for each axis" if shape.empty? }
      end

      def axis(axis, shape)
        raise TypeError, "axis: must be an Integer, not #{axis.inspect}" unless axis.is_a?(Integer)
        raise ShapeError, "the shape #{shape} has no axis #{axis}" unless (-shape.size...shape.size).cover?(axis)

        axis % shape.size
      end

      # The axis of an operation on lines, which only a vector may leave out.
      def line_axis(axis, shape, name)
        return axis(axis, shape) if axis
        return 0 if shape.size == 1

        raise ShapeError, "#{name} needs one dimension or axis:, not shape #{shape}"
      end

      def numbers(array, name)
        type = array.dtype
        type.is_a?(Array) ? raise(TypeError, "#{name} needs numbers, not tuples of #{type}; unzip them first") : array
      end

      def value_or_block(arguments, block, name)
        raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected 0..1)" if arguments.size > 1
        raise ArgumentError, "#{name} takes an argument or a block, not both" if block && !arguments.empty?
      end

      def block(block, name)
        block || raise(ArgumentError, "#{name} needs a block")
      end

      # An NDArray, from that or from whatever ParaRuby.array takes.
      def array(value) = value.is_a?(NDArray) ? value : Import.array(value, nil)

      # The signed Integer with the same low 64 bits.
      def wrap(integer) = ((integer - SIGNED.begin) % (1 << 64)) + SIGNED.begin

      # How far apart neighbours along each axis are, in row-major order.
      def strides(shape) = Array.new(shape.size) { |axis| shape.drop(axis + 1).inject(1, :*) }
    end
  end
end
