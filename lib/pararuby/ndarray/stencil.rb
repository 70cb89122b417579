# frozen_string_literal: true

module ParaRuby
  # Maps that also read an element's neighbours.
  class NDArray
    # What lies beyond the edges, when that is one value. The array is padded with it as `concat` would do.
    module Padding
      class << self
        # The array, in a dtype that has room for the value, and that value for each of its columns.
        def apply(array, value)
          dtype = dtype_for(array.dtype, value)
          [Import.promote(array, dtype, :stencil), columns(dtype, value)]
        end

        private

        def dtype_for(dtype, value)
          return members(dtype, value).map { |own, member| dtype_for(own, member) } if dtype.is_a?(Array)

          value.is_a?(Float) && dtype != :bool && !Dtypes.float?(dtype) ? :float64 : dtype
        end

        def columns(dtype, value)
          return [scalar(dtype, value)] unless dtype.is_a?(Array)

          members(dtype, value).flat_map { |own, member| columns(own, member) }
        end

        # One number stands for each member of a tuple.
        def members(dtype, value)
          return dtype.map { |own| [own, value] } unless value.is_a?(Array)

          value.size == dtype.size ? dtype.zip(value) : refuse(dtype, value)
        end

        def scalar(dtype, value)
          return value if dtype == :bool && [true, false].include?(value)

          refuse(dtype, value) unless value.is_a?(Integer) || value.is_a?(Float)
          return !value.zero? if dtype == :bool
          return float(value) if Dtypes.float?(dtype)
          return value if (dtype == :uint64 ? 0..Arguments::INTEGERS.end : Arguments::SIGNED).cover?(value)

          raise RangeError, "the boundary #{value} is out of range for #{dtype.inspect}"
        end

        def float(value)
          return value.to_f if value.is_a?(Float) || value.to_f == value # rubocop:disable Lint/FloatComparison

          raise RangeError, "stencil would round the boundary #{value} to join it with Floats"
        end

        def refuse(dtype, value)
          raise ArgumentError, "boundary: is :clamp, :wrap or a value for #{dtype.inspect}, not #{value.inspect}"
        end
      end
    end
    private_constant :Padding

    # The block takes `g`, where `g[-1, 0]` is the element one row up. Beyond an edge lies the nearest element (:clamp),
    # the opposite side (:wrap), or the value given.
    # @example
    #   ParaRuby.array([1, 2, 3]).stencil(boundary: 0) { |g| g[-1] + g[1] }.to_a # => [2, 4, 2]
    def stencil(boundary: :clamp, dtype: nil, &block)
      closure = Reader.read(Arguments.block(block, :stencil))
      raise ShapeError, "stencil needs 1 to 3 dimensions, not shape #{shape}" unless ndim.between?(1, 3)

      source, beyond = %i[clamp wrap].include?(boundary) ? [self, boundary] : Padding.apply(self, boundary)
      Native.stencil(source, closure.block, closure.captures, beyond, dtype, Settings.context)
    end
  end
end
