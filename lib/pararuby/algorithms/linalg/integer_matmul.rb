# frozen_string_literal: true

module ParaRuby
  # Products of integer matrices, by the fastest way that their magnitudes leave exact.
  module IntegerMatmul
    # Float64 holds all integers up to this, so their products and sums are exact in any order.
    EXACT_IN_FLOATS = 1 << 53
    # Integers are copied into floats only if each is then used this often.
    WORTH_A_COPY = 8
    # The most entries of one such copy.
    SLAB = 1 << 21

    class << self
      # Of two stacks that are not empty. Where the dtypes leave it open, it looks at the magnitudes at once.
      def product(a, b, dtype, name)
        depth = a.shape.fetch(-1)
        bound = depth * largest_possible(a.dtype) * largest_possible(b.dtype)
        bound = depth * largest(a) * largest(b) if bound > EXACT_IN_FLOATS
        bound <= Arguments::SIGNED.end ? narrow(a, b, bound, dtype, name) : LoopMatmul.new(a, b, name).wide(dtype)
      rescue Site::Fault
        LoopMatmul.new(a, b, name).wide(dtype) # which raises it again, when it is needed
      end

      private

      def largest_possible(dtype) = 1 << Dtypes.bits(dtype)

      # At least 1, so that a bound also covers the other operand.
      def largest(array) = [1, *array.minmax.map { |extreme| (_ = extreme).abs }].max.to_i

      def large?(a, b) = a.ndim == 2 && b.ndim == 2 && [a.size, b.size, entries(a, b)].max.to_i > 2 * SLAB

      def entries(a, b) = a.shape.fetch(0) * b.shape.fetch(1)

      # Slabs are all computed at once, and so may take no more than a quarter of the memory.
      def room_for_slabs?(a, b)
        4 * 8 * entries(a, b) < ParaRuby.devices.select { |device| device.kind == :cpu }.sum(&:memory)
      end

      # No sum passes the bound.
      def narrow(a, b, bound, dtype, name)
        if bound <= EXACT_IN_FLOATS && [a.shape.fetch(-2), b.shape.fetch(-1)].min >= WORTH_A_COPY
          return Matrices.product(a.cast(:float64), b.cast(:float64), name).cast(dtype) unless large?(a, b)
          return in_slabs(a, b, dtype, name) if room_for_slabs?(a, b)
        end
        LoopMatmul.new(a, b, name).integers(dtype)
      end

      def in_slabs(a, b, dtype, name)
        columns = b.shape.fetch(1)
        depth = (SLAB / columns).clamp(1, a.shape.fetch(1))
        height = [SLAB / [columns, depth].max, 1].max
        slabs = 0.step(a.shape.fetch(0) - 1, height).map do |row|
          total = slab_of(a[row...(row + height)], b, depth, name)
          total.cast(dtype).compute.tap { total.free }
        end
        Constructors.concat(slabs, 0)
      end

      def slab_of(rows, b, depth, name)
        none = nil # : untyped
        0.step(b.shape.fetch(0) - 1, depth).inject(none) do |total, first|
          part = first...(first + depth)
          left, right = rows[0.., part].cast(:float64), b[part].cast(:float64)
          Matrices.gemm(left, right, total, name).compute.tap { [left, right, total].compact.each(&:free) }
        end
      end
    end
  end
end
