# frozen_string_literal: true

module ParaRuby
  # Integers that stand for bins.
  module Keys
    class << self
      def integers(array, name)
        return array if Dtypes.integer?(array.dtype)
        return array.cast(:int64) if array.dtype == :bool || (array.empty? && array.dtype.is_a?(Symbol))

        raise TypeError, "the keys of #{name} must be Integers, not #{array.dtype.inspect}"
      end

      def size(size, what)
        raise TypeError, "#{what} must be an Integer, not #{size.inspect}" unless size.is_a?(Integer)
        raise ArgumentError, "#{what} must not be negative, but is #{size}" if size.negative?

        Arguments.shape([size]).fetch(0)
      end

      # The least size that has all the keys, unless some are negative.
      def enough_for(keys) = [keys.max || -1, -1].max + 1

      # The keys, of which any outside 0...size is an error.
      def within(keys, size, name)
        checked = Blocks.check(keys, name, [IndexError, "a key is outside 0...size"]) { |key| key >= 0 && key < size }
        # With no bins, no result would ever need a key.
        size.zero? ? checked.compute : checked
      end

      # Integers outside 0...size are not counted.
      def count(bins, size) = bins.empty? ? Constructors.constant([size], 0, :int64) : Native.count(bins, size)

      # Where each bin would begin if they were sorted, and then where the last would end.
      def offsets(bins, size)
        Constructors.concat([Constructors.constant([1], 0, :int64), count(bins, size).cumsum], 0)
      end
    end
  end
end
