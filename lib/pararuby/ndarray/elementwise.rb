# frozen_string_literal: true

module ParaRuby
  # Operations that keep the shape and work on one element at a time.
  class NDArray
    # An array of the same shape, of what the block gives for each element. `dtype:` casts that.
    # @example
    #   ParaRuby.array([1, 2, 3]).map { |x| x * x }.to_a # => [1, 4, 9]
    def map(dtype: nil, &block)
      raise ArgumentError, "map needs a block; for `map.with_index`, write map_with_index" unless block

      Blocks.map(block, [self], dtype:)
    end

    # The block takes the element and then its index along each axis.
    # @example
    #   ParaRuby.array([5, 5, 5]).map_with_index { |x, i| x * i }.to_a # => [0, 5, 10]
    def map_with_index(dtype: nil, &block)
      Blocks.map(Arguments.block(block, :map_with_index), [self], shape, with_index: true, dtype:)
    end

    # An array of tuples.
    # @example
    #   ParaRuby.array([1, 2]).zip([0.5, 1.5]).to_a # => [[1, 0.5], [2, 1.5]]
    def zip(*others, &block)
      raise ArgumentError, "zip takes no block; write zip(...).map { }" if block

      others = others.map { |other| Arguments.array(other) }
      odd = others.find { |other| other.shape != shape } unless Native.symbolic_shape([self, *others])
      raise ShapeError, "zip needs equal shapes, not #{shape} and #{odd.shape}" if odd

      Native.zip([self, *others])
    end

    # An array for each member of the tuples.
    # @example
    #   ParaRuby.array([7, 9]).map { |x| x.divmod(4) }.unzip.map(&:to_a) # => [[1, 2], [3, 1]]
    def unzip
      members = dtype
      raise TypeError, "unzip needs an array of tuples, not of #{members.inspect}" unless members.is_a?(Array)

      Array.new(members.size) { |member| Native.member(self, member) }
    end

    # Truncates, then checks the range. Bools become 1 and 0, and numbers other than zero become true. One dtype
    # stands for each member of a tuple.
    # @example
    #   ParaRuby.array([1.9, -1.9]).cast(:int8).to_a # => [1, -1]
    def cast(dtype)
      target = Native.check_dtype(dtype)
      source = self.dtype
      return dup if source == target
      return cast_members(source, target) if source.is_a?(Array) || target.is_a?(Array)

      block = if target == :bool then ->(x) { x != 0 }
              elsif source == :bool then ->(x) { x ? 1 : 0 }
              else ->(x) { x }
              end
      Blocks.map(block, [self], dtype: target, name: :cast)
    end

    private

    def cast_members(source, target)
      unless source.is_a?(Array) && (target.is_a?(Symbol) || target.size == source.size)
        raise TypeError, "cannot cast #{source.inspect} to #{target.inspect}"
      end

      Native.zip(unzip.each_with_index.map { |member, k| member.cast(target.is_a?(Array) ? target[k] : target) })
    end
  end
end
