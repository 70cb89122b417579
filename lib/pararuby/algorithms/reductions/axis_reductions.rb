# frozen_string_literal: true

module ParaRuby
  # Reductions of each line along one axis of an array. The result lacks that axis, so a vector gives a plain value.
  class AxisReductions
    # A shorter line is added from left to right, just as Ruby does it: see kFanIn in axis_reduction.cpp.
    REGROUPED = 64

    # `name` is the method that the user called.
    def initialize(array, axis, name)
      @array = array
      @axis = Arguments.axis(axis, array.shape)
      @name = name
      @length = array.shape.fetch(@axis)
      @shape = array.shape.tap { |shape| shape.delete_at(@axis) }
      @float = array.dtype == :float32 && !@shape.empty? ? :float32 : :float64
    end

    def sum(init)
      floats = Dtypes.float?(@array.dtype)
      return unwrap(quotients(init.to_f, 1.0)) if init.is_a?(Float) || (floats && init.is_a?(Integer))

      sums = floats ? sum(0.0) : unwrap(integer_sums)
      init.eql?(0) ? sums : init + sums
    end

    def mean = unwrap(quotients(0.0, @length.to_f))

    def count = unwrap(constant(@length, :int64))

    # The variance, or its root.
    def dispersion(ddof, root)
      return unwrap(constant(Float::NAN, @float)) unless @length > ddof && @length.positive?

      divisor = @length - ddof
      results = map(reduce(squares, :sum), dtype: [:bool, @float]) do |total|
        [Compensated.in_range?(total), Compensated.dispersion(total, divisor, 1.0, root)]
      end
      unwrap(checked(results) { |serial| ->(line) { serial.dispersion(line, divisor, root) } })
    end

    # Of floats, :int64 or :uint64.
    def product
      dtype = Dtypes.float?(@array.dtype) ? @float : @array.dtype
      return unwrap(constant(1, dtype)) if @length.zero?

      factors = Factors.for(dtype)
      products = reduce(map(@array, dtype: factors.dtype) { |x| factors.split(x) }, ->(a, b) { factors.times(a, b) })
      raises = [RangeError, "the product does not fit in #{dtype.inspect}"]
      unwrap(map(products, dtype:, raises:) { |pair| factors.join(pair[0], pair[1]) })
    end

    def extreme(which) = (unwrap(reduce(@array, which)) unless @length.zero?)

    def place_of_extreme(which)
      return if @length.zero?

      strides = Array.new(@array.ndim) { |axis| axis == @axis ? 1 : 0 }
      places = Native.view(Native.sequence(@length, 0, which == :min ? 1 : -1), @array.shape, 0, strides)
      unwrap(map(reduce(Native.zip([@array, places]), which)) { |_, place| place.abs })
    end

    private

    def integer_sums = @length.zero? ? constant(0, :int64) : reduce(@array, :sum)

    # The sum of `init` and each line, over `divisor`.
    def quotients(init, divisor)
      return constant(init / divisor, @float) if @length.zero?

      least = @length < REGROUPED && init.zero? ? 0.0 : Compensated::LEAST_TOTAL
      results = map(reduce(@array, :compensated_sum), dtype: [:bool, @float]) do |parts|
        sure, total = Compensated.finish(parts, init, least)
        [sure, total / divisor]
      end
      checked(results) { |serial| ->(line) { serial.quotient(line, init, divisor) } }
    end

    def squares
      length = @length
      centers = map(reduce(@array, :compensated_sum)) { |parts| Compensated.center(parts, length) }
      map(Statistics.widened(@array), spread(centers)) { |x, (mean, rest)| Compensated.square(x, mean, rest) }
    end

    # The results are pairs of whether a value is sure, and that value. The block gives a lambda that works out any
    # other. Integers need none, since their sums are exact and their squares are within range.
    def checked(results)
      return Native.member(results, 1) unless Dtypes.float?(@array.dtype)

      careful = yield Serial.new(@array, @axis)
      Native.fallback(results, Blocks.tabulate(careful, [results.size], dtype: @float, name: @name))
    end

    # `how` is :sum, :compensated_sum, :min, :max or an associative Proc. The axis is not empty.
    def reduce(array, how)
      combiner = how.is_a?(Symbol) ? how : Fold.new(array, how, [], name: @name, check: false).native
      Native.reduce_axis(array, @axis, combiner, Site.of_caller(@name))
    end

    def map(*arrays, dtype: nil, raises: nil, &block)
      Blocks.map(block, arrays, arrays.fetch(0).shape, dtype:, name: @name, raises:)
    end

    def constant(value, dtype) = Native.view(Native.from_nested([value], dtype), @shape, 0, @shape.map { 0 })

    # Each line's result, at every element of that line.
    def spread(results) = Native.view(results, @array.shape, 0, Arguments.strides(@shape).insert(@axis, 0))

    def unwrap(results) = @shape.empty? ? results[] : results
  end
end
