# frozen_string_literal: true

module ParaRuby
  # An array of bools as an index.
  module Mask
    class << self
      # As in NumPy, a mask has the shape of the first axes, which become one.
      def apply(array, mask)
        rows = rows_of(array, mask)
        kept = mask.flatten
        rows.ndim > 1 ? rows[positions(kept)] : Native.select(kept, rows)
      end

      # The array with one row for each element of the mask.
      def rows_of(array, mask)
        shape = array.shape
        return array.reshape(mask.size, *shape.drop(mask.ndim)) if shape.take(mask.ndim) == mask.shape

        raise ShapeError, "a mask of shape #{mask.shape} does not fit an array of shape #{shape}"
      end

      # Where a mask of one dimension is true.
      def positions(mask) = Native.select(mask, Constructors.range(mask.size))
    end
  end
end
