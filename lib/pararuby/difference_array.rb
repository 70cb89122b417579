# frozen_string_literal: true

require_relative "difference_array/additions"
require_relative "difference_array/peaks"
require_relative "difference_array/search"
require_relative "difference_array/totals"

module ParaRuby
  # Stands for the running sums of an array without building them. Each query is one ordered reduction over the
  # differences, or a search. It is immutable.
  class DifferenceArray
    private_constant :Additions, :Peaks, :Search, :Totals

    class << self
      # The one whose values are these. The differences are 64 bits wide, since they need more room than the values.
      # @example
      #   ParaRuby::DifferenceArray.encode([2, 5, 1]).differences.to_a # => [2, 3, -4]
      def encode(values)
        vector = vector(values)
        wide = vector.cast(Dtypes.float?(vector.dtype) ? :float64 : :int64)
        new(wide.size < 2 ? wide : Constructors.concat([wide.first(1), wide.diff], 0))
      end

      private

      def vector(source)
        array = Arguments.array(source)
        raise ShapeError, "a DifferenceArray needs one dimension, not shape #{array.shape}" unless array.ndim == 1
        raise TypeError, "a DifferenceArray needs numbers, not tuples of #{array.dtype}" if array.dtype.is_a?(Array)

        array.dup
      end

      def _load(dump)
        new(Dump.load_array(dump))
      rescue ShapeError, TypeError => e
        raise FormatError, "the Marshal dump is damaged: #{e.message}"
      end
    end

    # Stands for `differences.cumsum`.
    # @example
    #   ParaRuby::DifferenceArray.new([2, 3, -4]).decode.to_a # => [2, 5, 1]
    def initialize(differences)
      @additions = Additions.new(DifferenceArray.__send__(:vector, differences))
    end

    # The number of values.
    # @example
    #   ParaRuby::DifferenceArray.new([2, 3, -4]).size # => 3
    def size = @additions.size

    # The differences, as an NDArray.
    # @example
    #   ParaRuby::DifferenceArray.encode([1, 1, 4]).differences.to_a # => [1, 0, 3]
    def differences = @additions.differences.dup

    # The values, as an NDArray.
    # @example
    #   ParaRuby::DifferenceArray.new([1, 0, 3]).decode.to_a # => [1, 1, 4]
    def decode = differences.cumsum

    # The value at an index, or an NDArray of those in a range.
    # @example
    #   ParaRuby::DifferenceArray.new([2, 3, -4])[1] # => 5
    def [](index)
      return decode_within(index) if index.is_a?(Range)

      rounded(fitted(Totals.at(numbers, position(index, 0...size))))
    end

    # The least value, or nil if the range of indices is empty. NaN beats every number.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).min(0..1) # => 2
    def min(range = nil) = extreme(range, lowest: true)

    # The greatest value, or nil if the range of indices is empty. NaN beats every number.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).max # => 5
    def max(range = nil) = extreme(range, lowest: false)

    # The first index of what {#min} gives.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).argmin # => 2
    def argmin(range = nil) = index_of_extreme(range, lowest: true)

    # The first index of what {#max} gives.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).argmax # => 1
    def argmax(range = nil) = index_of_extreme(range, lowest: false)

    # The sum of the values.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).sum(1..) # => 6
    def sum(range = nil)
      first, past = bounds(range)
      fitted(Totals.sum(numbers, first, past))
    end

    # The first index whose value is at least `level`, or nil.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).first_at_least(3) # => 1
    def first_at_least(level)
      check_level(level)
      Search.new(numbers, lowest: false).first { |_, highest| rounded(highest) >= level }
    end

    # The first index whose value is at most `level`, or nil.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).first_at_most(1) # => 2
    def first_at_most(level)
      check_level(level)
      Search.new(numbers, lowest: true).first { |_, lowest| rounded(lowest) <= level }
    end

    # A new one, whose values in the range are greater by `value`. It takes constant time.
    # @example
    #   ParaRuby::DifferenceArray.encode([2, 5, 1]).add(1..2, 10).decode.to_a # => [2, 15, 11]
    def add(range, value)
      unless value.is_a?(Integer) || value.is_a?(Float)
        raise TypeError, "add takes an Integer or a Float, not #{value.inspect}"
      end
      raise FloatDomainError, "cannot add #{value}, since no difference could take it away again" unless value.finite?
      raise RangeError, "#{value} does not fit in 64 bits" if value.is_a?(Integer) && value.bit_length > 63

      first, past = bounds_of(range)
      dup.adopt(@additions.add(first, past, value))
    end

    # Whether the differences are equal.
    # @example
    #   ParaRuby::DifferenceArray.new([2, 3]) == ParaRuby::DifferenceArray.encode([2, 5]) # => true
    def ==(other) = other.is_a?(DifferenceArray) && differences == other.differences

    # The size and the differences at the edges.
    # @example
    #   ParaRuby::DifferenceArray.new([2, 3]).inspect[0, 34] # => "#<ParaRuby::DifferenceArray size=2"
    def inspect
      "#<#{self.class} size=#{size} differences=#{differences.inspect}>"
    rescue StandardError => e
      "#<#{self.class} size=#{size} #{Inspection.failure(e)}>"
    end
    alias to_s inspect

    protected

    def adopt(additions)
      @additions = additions
      self
    end

    private

    # The differences as the queries want them: Integers, or float64.
    def numbers
      array = @additions.differences
      case array.dtype
      when :bool then array.cast(:uint8)
      when :float32 then array.cast(:float64)
      else array
      end
    end

    def extreme(range, lowest:)
      first, past = bounds(range)
      return if first == past

      peaks = Peaks.new(numbers.first(past), lowest:)
      total, peak = first.zero? ? peaks.whole : peaks.from(first)
      # Once a value is NaN, so are all later ones.
      nan?(total) ? total : rounded(fitted(peak))
    end

    def index_of_extreme(range, lowest:)
      first, past = bounds(range)
      return if first == past

      leading = numbers.first(past)
      total, peak, index = Peaks.new(leading, lowest:).from(first)
      return index if peak.finite? && !nan?(total)

      # Infinity and NaN swallow every later difference, so the answer is where they start.
      start = Search.new(leading, lowest:).first { |last, _| nan?(total) ? nan?(last) : !last.finite? }
      [start || index, first].max
    end

    def decode_within(range)
      first, past = bounds_of(range)
      return differences[first...past].cumsum if first.zero? || first == past

      rest = numbers[(first + 1)...past]
      start = Import.array([Totals.at(numbers, first)], rest.dtype == :uint64 ? :uint64 : nil)
      values = Constructors.concat([start, rest], 0).cumsum
      @additions.differences.dtype == :float32 ? values.cast(:float32) : values
    end

    def bounds(range) = range.nil? ? [0, size] : bounds_of(range)

    # The first index and the one past the last. As with an Array, a range is cut short at the end.
    def bounds_of(range)
      raise TypeError, "expected a Range of indices, not #{range.inspect}" unless range.is_a?(Range)

      first = position(range.begin || 0, 0..size)
      past = position(range.end || size, nil..) + (range.exclude_end? ? 0 : 1)
      [first, past.clamp(first, size)]
    end

    def position(index, allowed)
      raise TypeError, "an index is an Integer, not #{index.inspect}" unless index.is_a?(Integer)

      position = index.negative? ? index + size : index
      allowed.cover?(position) ? position : raise(IndexError, "index #{index} is out of range for length #{size}")
    end

    def check_level(level)
      raise TypeError, "expected a number, not #{level.inspect}" unless level.is_a?(Numeric) && level.real?
    end

    def nan?(value) = value.is_a?(Float) && value.nan?

    # `cumsum` adds float32 in float64, and rounds each value.
    def rounded(value) = @additions.differences.dtype == :float32 ? [value].pack("f").unpack1("f") : value

    def fitted(value)
      limits = @additions.differences.dtype == :uint64 ? Arguments::INTEGERS : Arguments::SIGNED
      return value if value.is_a?(Float) || limits.cover?(value)

      raise RangeError, "#{value} does not fit in 64 bits"
    end

    def _dump(_depth) = Dump.array(differences)

    Strict.enforce(singleton_class, %i[encode])
    Strict.enforce(self, [:initialize, *public_instance_methods(false)])
  end
end
