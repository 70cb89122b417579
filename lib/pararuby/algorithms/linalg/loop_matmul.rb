# frozen_string_literal: true

module ParaRuby
  # The product of two stacks of matrices as one pass, in which each entry is a loop along a row and down a column.
  # It is for what BLAS cannot do, or does poorly: large integers, and many small matrices.
  class LoopMatmul
    # A product of two limbs has 44 bits, so this many times three of them can be added before the carries are.
    LIMB_BITS = 22
    LIMB = (1 << LIMB_BITS) - 1
    BETWEEN_CARRIES = 1 << 16
    SIGN_BIT = 1 << 63
    WORD = (1 << 64) - 1
    # The least magnitude that rounds to Infinity. A cast would raise for it.
    FLOAT32_OVERFLOW = 2.0**128 - 2.0**103

    # Neither is empty.
    def initialize(a, b, name)
      @a = a.flatten
      @b = b.flatten
      @name = name
      @depth = a.shape.fetch(-1)
      @width = b.shape.fetch(-1)
      stack = Matrices.stack_shape(a, b).to_a
      @shape = stack + [a.shape.fetch(-2), @width]
      # Where each entry's row and column begin.
      @starts = [starts(a, Matrices.strides(a, stack).tap { |strides| strides[-1] = 0 }),
                 starts(b, Matrices.strides(b, stack).tap { |strides| strides[-2] = 0 })]
    end

    def floats
      limit = @a.dtype == :float32 ? FLOAT32_OVERFLOW : Float::INFINITY
      each_entry(@a.dtype) do |row, column|
        total = 0.0
        @depth.times { |k| total += @a[row + k].to_f * @b[column + k * @width].to_f }
        total.abs < limit ? total : total * Float::INFINITY
      end
    end

    # For when no sum can overflow.
    def integers(dtype)
      each_entry(dtype) { |row, column| (0...@depth).sum { |k| @a[row + k] * @b[column + k * @width] } }
    end

    # Raises only where a total does not fit. An unsigned one is found less 2**63, so the same check serves.
    def wide(dtype)
      offset = dtype == :uint64 ? SIGN_BIT >> LIMB_BITS : 0
      totals = each_entry(:int64) { |row, column| wide_total(row, column, offset) }
      offset.zero? ? totals : Blocks.map(->(x) { (x + SIGN_BIT) & WORD }, [totals], @shape, dtype:, name: @name)
    end

    private

    def starts(array, strides) = Native.view(Constructors.range(array.size), @shape, 0, strides)

    def each_entry(dtype, &block) = Blocks.map(block, @starts, @shape, dtype:, name: @name)

    def wide_total(row, column, offset)
      sums = Array.new(6, 0)
      0.step(@depth - 1, BETWEEN_CARRIES) do |first|
        add_products(sums, row, column, first, [first + BETWEEN_CARRIES, @depth].min)
        5.times do |limb|
          sums[limb + 1] += sums[limb] >> LIMB_BITS
          sums[limb] &= LIMB
        end
      end
      # No step of this overflows unless the total does.
      total = sums[5]
      4.downto(1) { |limb| total = (total << LIMB_BITS) + sums[limb] }
      ((total - offset) << LIMB_BITS) + sums[0]
    end

    def add_products(sums, row, column, first, last)
      s0 = s1 = s2 = s3 = s4 = 0
      first.upto(last - 1) do |k|
        x0, x1, x2 = limbs(@a[row + k])
        y0, y1, y2 = limbs(@b[column + k * @width])
        s0 += x0 * y0
        s1 += x0 * y1 + x1 * y0
        s2 += x0 * y2 + x1 * y1 + x2 * y0
        s3 += x1 * y2 + x2 * y1
        s4 += x2 * y2
      end
      [s0, s1, s2, s3, s4].each_with_index { |product, limb| sums[limb] += product }
    end

    def limbs(integer) = [integer & LIMB, (integer >> LIMB_BITS) & LIMB, integer >> (2 * LIMB_BITS)]
  end
end
