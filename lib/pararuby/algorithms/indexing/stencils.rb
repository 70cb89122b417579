# frozen_string_literal: true

module ParaRuby
  # The arguments of NDArray#stencil. A value beyond the edges, or a border that is kept, joins the other elements as it
  # would in `concat`.
  module Stencils
    NAMED = %i[clamp wrap reflect keep valid].freeze

    class << self
      def apply(array, block, boundary, dtype)
        closure = Reader.read(block)
        raise ShapeError, "stencil needs 1 to 3 dimensions, not shape #{array.shape}" unless (1..3).cover?(array.ndim)

        edges = by_axis(boundary, array)
        source, edges = edges.all? { |edge| NAMED.include?(edge) } ? [array, edges] : padded(array, edges)
        stencil = lambda do |kept, as|
          Native.stencil(source, closure.block, closure.captures, edges, kept, takes_index?(block), as)
        end
        result = stencil.call((source if edges.include?(:keep)), dtype)
        result.is_a?(NDArray) ? result : joining(source, result, dtype).then { |kept| stencil.call(kept, kept.dtype) }
      end

      private

      # A Symbol's proc takes any number of arguments, but has no code of its own.
      def takes_index?(block)
        return false if block.arity == 1 || block.source_location.nil?

        block.parameters.count { %i[req opt rest].include?(_1[0]) } > 1
      end

      # An Array that could be one tuple is that.
      def by_axis(boundary, array)
        return Array.new(array.ndim, boundary) unless boundary.is_a?(Array)

        dtype = array.dtype
        return Array.new(array.ndim, boundary) if dtype.is_a?(Array) && Dtypes.of(boundary) && fits?(dtype, boundary)

        boundary.size == array.ndim ? boundary : refuse(dtype, boundary)
      end

      def fits?(dtype, value)
        return true unless value.is_a?(Array)

        dtype.is_a?(Array) && dtype.size == value.size && dtype.zip(value).all? { |own, member| fits?(own, member) }
      end

      # The array, in a dtype that has room for the values, and each of those as a value for each column.
      def padded(array, edges)
        dtype = (edges - NAMED).inject(array.dtype) { |so_far, value| dtype_for(so_far, value) }
        [Import.promote(array, dtype, :stencil), edges.map do |edge|
          NAMED.include?(edge) ? edge : columns(dtype, edge)
        end]
      end

      # The border, in the dtype that was asked for, or else in one that also has room for the block's results.
      def joining(source, computed, asked)
        unless Dtypes.alike?(source.dtype, computed)
          raise TypeError, "boundary: :keep cannot join a border of #{source.dtype.inspect} with #{computed.inspect}"
        end

        asked ? source.cast(computed) : Import.promote(source, Dtypes.common(source.dtype, computed), :stencil)
      end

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
        raise ArgumentError, "boundary: is #{NAMED.map(&:inspect).join(", ")}, a value for #{dtype.inspect}, " \
                             "or an Array with one of those for each axis, not #{value.inspect}"
      end
    end
  end
end
