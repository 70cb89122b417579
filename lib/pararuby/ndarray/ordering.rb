# frozen_string_literal: true

module ParaRuby
  # Sorting, and what is built on it. Every sort is stable and puts NaN last, and tuples compare as Arrays do.
  class NDArray
    # The elements in ascending order, with NaN last. It is stable, and tuples compare as Arrays do.
    # @example
    #   ParaRuby.array([3, 1, 2]).sort.to_a # => [1, 2, 3]
    def sort(axis: nil, &block)
      raise ArgumentError, "sort takes no block; write sort_by { }" if block

      axis = Arguments.line_axis(axis, shape, :sort)
      return sorted_by(self, axis, :sort) if ndim > 1

      Sorted.vouch(dtype.is_a?(Array) ? sorted_by(self, axis, :sort) : sorted_numbers)
    end

    # The positions of the sorted elements.
    # @example
    #   ParaRuby.array([3, 1, 2]).argsort.to_a # => [1, 2, 0]
    def argsort(axis: nil, &block)
      raise ArgumentError, "argsort takes no block; write map { }.argsort" if block

      axis = Arguments.line_axis(axis, shape, :argsort)
      check_order(self, :argsort)
      Order.along([self], axis) { |rows| Order.new(rows.fetch(0), :argsort).positions }
    end

    # The elements in the order of the block's values. It is stable.
    # @example
    #   ParaRuby.array([-3, 1, 2]).sort_by(&:abs).to_a # => [1, 2, -3]
    def sort_by(axis: nil, &block)
      keys = Blocks.map(Arguments.block(block, :sort_by), [self], shape)
      sorted_by(keys, Arguments.line_axis(axis, shape, :sort_by), :sort_by)
    end

    # For each value, the first place in this sorted array where it could go. One number gives an Integer.
    # `check: false` skips the pass that makes sure of the order.
    # @example
    #   ParaRuby.array([10, 20, 30]).searchsorted([20, 25]).to_a # => [1, 2]
    def searchsorted(values, check: true)
      check_vector(self, :searchsorted)
      return searchsorted([values], check:)[0] if values.is_a?(Numeric)

      values = comparable_with(values, :searchsorted)
      Sorted.check(self, :searchsorted, "receiver") if check
      Sorted.search(self, values)
    end

    # The elements of two sorted arrays, in order. Of ties, this array's come first.
    # `check: false` skips the passes that make sure of their order.
    # @example
    #   ParaRuby.array([1, 4]).merge_sorted([2, 3]).to_a # => [1, 2, 3, 4]
    def merge_sorted(other, check: true)
      other = comparable_with(other, :merge_sorted)
      [self, other].each { |array| check_vector(array, :merge_sorted) }
      Sorted.check(self, :merge_sorted, "receiver") if check
      Sorted.check(other, :merge_sorted, "argument") if check
      common = Dtypes.common(dtype, other.dtype)
      merged = Sorted.merge(Import.promote(self, common, :merge_sorted), Import.promote(other, common, :merge_sorted))
      check ? Sorted.vouch(merged) : merged
    end

    # The first occurrence of each element, or of each of the block's values, in order.
    # @example
    #   ParaRuby.array([3, 1, 3]).uniq.to_a # => [3, 1]
    def uniq(&block)
      keys = block ? map(&block) : self
      check_vector(self, :uniq)
      Symbolic.unless_failing(keys, self) { empty? ? dup : Order.pick(self, Distinct.positions(keys, :uniq), :uniq) }
    end

    # A Hash of how often each element occurs, in the order of first occurrence.
    # @example
    #   ParaRuby.array([3, 1, 3]).tally.to_a # => [[3, 2], [1, 1]]
    def tally(&block)
      raise ArgumentError, "tally takes no block; write map { }.tally" if block

      check_vector(self, :tally)
      return {} if empty?

      positions, counts = Distinct.groups(self, :tally)
      Order.pick(self, positions, :tally).to_a.zip(counts.to_a).to_h
    end

    private

    # Best first, the first of ties first, and NaN the best of all. Without an axis they take all the elements.
    # `name` is :min or :max for the elements, and :argmin or :argmax for their positions.
    def best(count, axis, name)
      raise TypeError, "the count of #{name} is an Integer, not #{count.inspect}" unless count.is_a?(Integer)
      raise ArgumentError, "negative size (#{count})" if count.negative?

      # @type var best: Order::best
      best = name.end_with?("max") ? :largest : :least
      part = name.start_with?("arg") ? 1 : 0
      axis = Arguments.axis(axis, shape) if axis
      return TopK.of(flatten, count, best, name).fetch(part) if axis.nil? || ndim == 1

      Order.along([self], axis) { |rows| TopK.by_sorting(rows.fetch(0), count, best, name).fetch(part) }
    end

    def sorted_numbers
      check_order(self, :sort)
      return Native.sort(self, "sort") unless Dtypes.float?(dtype)

      # Workers order NaNs by their bits, sign and all.
      Native.sort(Blocks.map(->(x) { x.nan? ? Float::NAN : x }, [self], shape, dtype:, name: :sort), "sort")
    end

    def sorted_by(keys, axis, name)
      check_order(keys, name)
      Order.along([self, keys], axis) do |rows|
        Order.pick(rows.fetch(0), Order.new(rows.fetch(1), name).positions, name)
      end
    end

    def comparable_with(values, name)
      other = values.is_a?(Array) && takes_own_dtype?(values) ? Import.array(values, dtype) : Arguments.array(values)
      [self, other].each { |array| check_order(array, name) }
      return other if Dtypes.alike?(dtype, other.dtype)

      raise TypeError, "#{name} cannot compare #{dtype.inspect} with #{other.dtype.inspect}"
    end

    # Nothing else says that an Array's innermost Arrays are tuples, or that its Integers may pass 2**63.
    def takes_own_dtype?(values)
      dtype.is_a?(Array) || (dtype == :uint64 && values.flatten.all? { |value| value.is_a?(Integer) && value >= 0 })
    end

    def check_vector(array, name)
      raise ShapeError, "#{name} needs one dimension, not shape #{array.shape}; flatten it first" unless array.ndim == 1
    end

    def check_order(array, name)
      return unless Dtypes.columns(array.dtype).include?(:bool) && !array.empty?

      raise ArgumentError, "#{name} cannot compare true with false"
    end
  end
end
