# frozen_string_literal: true

module ParaRuby
  # Arrays that are described rather than copied. None takes memory until it is computed.
  module Constructors
    # A longer concatenation is made of groups, so that no kernel has a branch for each of hundreds of parts.
    MOST_PARTS = 8
    FLOAT32_STEP = 1.0 / (1 << 24)

    class << self
      def range(limits)
        first, last, step = bounds(limits)
        size = [((last - first) / step) + 1, 0].max
        Arguments.shape([size])
        return Native.sequence(0, 0, 1) if size.zero?
        unless Arguments::SIGNED.cover?(first) && Arguments::SIGNED.cover?(first + (size - 1) * step)
          raise RangeError, "the Integers of #{limits.inspect} do not fit in signed 64 bits"
        end

        Native.sequence(size, first, Arguments.wrap(step))
      end

      def tabulate(shape, dtype, block)
        Blocks.tabulate(Arguments.block(block, :tabulate), Arguments.new_shape(shape, :tabulate), dtype:)
      end

      def constant(shape, number, dtype) = full(shape, mirror(Native.check_dtype(dtype), number), dtype)

      def full(lengths, value, dtype)
        shape = Arguments.new_shape(lengths, "an array")
        element = Native.from_nested([value], dtype || Dtypes.of(value))
        raise ShapeError, "value: #{value.inspect} is not one element of #{element.dtype.inspect}" if element.ndim > 1

        Native.view(element, shape, 0, shape.map { 0 })
      end

      def eye(n, dtype)
        Blocks.tabulate(->(row, column) { row == column }, Arguments.shape([n, n]), name: :eye).cast(dtype)
      end

      def linspace(from, to, n)
        shape = Arguments.shape([[n]])
        first, last = float(from), float(to)
        last = first if n == 1
        final = n - 1
        scale = scale_for(last - first)
        start = first * scale
        step = (last * scale - start) / [final, 1].max
        back = 1.0 / scale
        Blocks.tabulate(->(i) { i == final ? last : (start + i * step) * back }, shape, name: :linspace)
      end

      def concat(arrays, axis)
        raise TypeError, "concat takes an Array of arrays, not #{arrays.class}" unless arrays.is_a?(Array)
        raise ArgumentError, "concat needs at least one array" if arrays.empty?

        parts = arrays.map { |array| Arguments.array(array) }
        axis = Arguments.axis(axis, parts.first.shape)
        parts.each { |part| check_joinable(parts.first, part, axis) }
        dtype = parts.map(&:dtype).inject { |left, right| Dtypes.common(left, right) }
        join(parts.map { |part| Import.promote(part, dtype, :concat) }, axis)
      end

      def random(shape, seed, dtype)
        draw(shape, seed, dtype, :random) do |rng|
          next ->(i) { rng.uniform(i) } if dtype == :float64

          # Rounding to the nearest float32 could give 1.0.
          ->(i) { (rng.uniform(i) / FLOAT32_STEP).floor * FLOAT32_STEP }
        end
      end

      def normal(shape, seed, dtype) = draw(shape, seed, dtype, :normal) { |rng| ->(i) { rng.normal(i) } }

      private

      # The first Integer, the furthest that may be included, and the step.
      def bounds(limits)
        return [0, Arguments.shape([limits]).first - 1, 1] if limits.is_a?(Integer)

        step = limits.is_a?(Enumerator::ArithmeticSequence) ? limits.step : (1 if limits.is_a?(Range))
        unless step && [limits.begin, limits.end, step].all?(Integer)
          raise TypeError, "range takes an Integer, or a Range with Integers at both ends, not #{limits.inspect}"
        end

        [limits.begin, limits.exclude_end? ? limits.end - (step <=> 0) : limits.end, step]
      end

      def mirror(dtype, number) = dtype.is_a?(Array) ? dtype.map { |member| mirror(member, number) } : number

      def float(bound)
        raise TypeError, "linspace needs numbers, not #{bound.inspect}" unless bound.is_a?(Numeric) && bound.real?

        1.0 * bound
      end

      # A power of two that keeps a width from overflowing, and its parts from underflowing.
      def scale_for(width)
        return 0.5 if width.infinite?

        width.nonzero? && width.abs < 2.0**-900 ? 2.0**200 : 1.0
      end

      def check_joinable(first, part, axis)
        unless part.ndim == first.ndim && part.shape.tap { |shape| shape[axis] = first.shape[axis] } == first.shape
          raise ShapeError, "cannot concat shapes #{first.shape} and #{part.shape}: only axis #{axis} may differ"
        end
        return if Dtypes.alike?(first.dtype, part.dtype)

        raise TypeError, "cannot concat dtypes #{first.dtype.inspect} and #{part.dtype.inspect}: cast one of them"
      end

      def join(parts, axis)
        parts = parts.each_slice(MOST_PARTS).map { |group| join(group, axis) } while parts.size > MOST_PARTS
        shape = parts.first.shape
        shape[axis] = parts.sum { |part| part.shape[axis] }
        Native.concatenate(parts, Arguments.shape(shape), shape.take(axis).inject(1, :*))
      end

      def draw(lengths, seed, dtype, name)
        raise ArgumentError, "#{name} gives :float32 or :float64, not #{dtype.inspect}" unless Dtypes.float?(dtype)

        shape = Arguments.new_shape(lengths, name)
        block = yield RNG.new(seed.nil? ? Random.new_seed & Arguments::SIGNED.end : seed)
        Blocks.tabulate(block, [shape.inject(1, :*)], dtype:, name:).reshape(shape)
      end
    end
  end
end
