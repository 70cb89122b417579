# frozen_string_literal: true

module ParaRuby
  # One value from all the elements, in row-major order.
  class NDArray
    # Integers add exactly, floats pairwise in float64, and bools count the true ones.
    def sum(init = 0, &block)
      return map(&block).sum(init) if block

      total = init + exact_sum(:sum)
      return total if !total.is_a?(Integer) || Arguments::SIGNED.cover?(total)
      return total if dtype == :uint64 && Arguments::INTEGERS.cover?(total)

      raise RangeError, "the sum #{total} does not fit in 64 bits"
    end

    # NaN for an empty array.
    def mean = exact_sum(:mean).fdiv(size)

    # NaN if any element is, and nil if there is none. Tuples compare as Arrays do.
    def min = comparable?(:min, block_given?) ? Native.min(self, Settings.context) : nil

    def max = comparable?(:max, block_given?) ? Native.max(self, Settings.context) : nil

    # The number of elements: all of them, those equal to a value, or those for which the block is truthy.
    def count(*value, &block)
      raise ArgumentError, "wrong number of arguments (given #{value.size}, expected 0..1)" if value.size > 1
      return matches(self, value.first)&.sum || 0 unless value.empty?
      return size unless block

      map(dtype: :bool, &block).sum
    end

    # Combines neighbours, in any grouping but never out of order. See Fold.
    def reduce(*arguments, check: true, &block)
      block = operator_block(arguments.pop) if arguments.size == 2 || (arguments.size == 1 && !block)
      raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected 0..2)" if arguments.size > 1

      Fold.new(self, Arguments.block(block, :reduce), arguments, check:).result
    end
    alias inject reduce

    private

    def exact_sum(name)
      type = dtype
      raise TypeError, "#{name} needs numbers, not tuples of #{type}; unzip them first" if type.is_a?(Array)
      return Dtypes.float?(type) ? 0.0 : 0 if empty?

      Native.sum(self, Settings.context)
    end

    def comparable?(name, given_block)
      raise ArgumentError, "#{name} takes no block; write map { }.#{name}, or reduce" if given_block
      return false if empty?
      raise ArgumentError, "#{name} cannot compare true with false" if Dtypes.columns(dtype).include?(:bool)

      true
    end

    # Which elements equal the value, or nil if none can.
    def matches(array, value)
      return unless Dtypes.alike?(array.dtype, Dtypes.of(value))

      if value.is_a?(Array)
        members = array.unzip.zip(value).filter_map { |member, wanted| matches(member, wanted) }
        members.inject(:&) if members.size == value.size
      elsif !value.is_a?(Integer) || Arguments::INTEGERS.cover?(value) || Dtypes.float?(array.dtype)
        array.eq(value)
      end
    end

    def operator_block(name)
      return name.to_sym.to_proc if name.is_a?(Symbol) || name.is_a?(String)

      raise TypeError, "reduce needs a block or a Symbol, not #{name.inspect}"
    end
  end
end
