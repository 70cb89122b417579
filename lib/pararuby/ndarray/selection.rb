# frozen_string_literal: true

module ParaRuby
  # Picking some of the elements. The length of a selection is symbolic until something needs it.
  class NDArray
    # The elements for which the block is truthy, in order.
    # @example
    #   ParaRuby.range(5).select(&:even?).to_a # => [0, 2, 4]
    def select(&block) = Native.select(truths(block, :select), self)
    alias filter select

    # The elements for which the block is not truthy, in order.
    # @example
    #   ParaRuby.range(5).reject(&:even?).to_a # => [1, 3]
    def reject(&block) = Native.select(~truths(block, :reject), self)

    # The elements for which the block is truthy, and the others.
    # @example
    #   ParaRuby.range(5).partition(&:even?).map(&:to_a) # => [[0, 2, 4], [1, 3]]
    def partition(&block)
      kept = truths(block, :partition)
      [Native.select(kept, self), Native.select(~kept, self)]
    end

    # A copy in which what `self[index]` picks has these values, broadcast and cast. The last duplicate wins.
    # @example
    #   ParaRuby.range(4).put([0, 2], 9).to_a # => [9, 1, 9, 3]
    def put(index, values) = Replacement.new(self, index).with(values)

    private

    def truths(block, name)
      map(dtype: :bool, &Arguments.block(block, name)).tap { check_vector(self, name) }
    end
  end
end
