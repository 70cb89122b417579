# frozen_string_literal: true

module ParaRuby
  # NumPy's rule: line the shapes up at their ends, and stretch any length of 1. A misfit gives nil.
  module Broadcast
    class << self
      def shape(first, second) = Native.broadcast(first, second)

      def to(array, shape) = (stretch(array, shape) if shape(array.shape, shape) == shape)

      # For a shape that it is known to fit.
      def stretch(array, shape) = array.shape == shape ? array : Native.stretch(array, shape)

      # How far apart its elements are along each axis, once it is stretched to so many.
      def strides(array, ndim) = Native.stretched_strides(array.shape, ndim)
    end
  end
end
