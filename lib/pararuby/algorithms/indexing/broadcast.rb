# frozen_string_literal: true

module ParaRuby
  # NumPy's rule: line the shapes up at their ends, and stretch any length of 1. A misfit gives nil.
  module Broadcast
    class << self
      def shape(first, second)
        return first if first == second

        pairs = Array.new([first.size, second.size].max) { |back| [first[~back], second[~back]].compact.uniq - [1] }
        Arguments.shape(pairs.reverse.map { |lengths| lengths.first || 1 }) if pairs.all? { |lengths| lengths.size < 2 }
      end

      def to(array, shape) = (stretch(array, shape) if array.shape == shape || shape(array.shape, shape) == shape)

      # For a shape that it is known to fit.
      def stretch(array, shape)
        array.shape == shape ? array : Native.view(array, shape, 0, strides(array, shape.size))
      end

      # How far apart its elements are along each axis, once it is stretched to so many.
      def strides(array, ndim)
        own = Array.new(ndim - array.ndim, 1) + array.shape
        Arguments.strides(own).zip(own).map { |stride, length| length == 1 ? 0 : stride }
      end
    end
  end
end
