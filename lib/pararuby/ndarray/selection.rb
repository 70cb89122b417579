# frozen_string_literal: true

module ParaRuby
  # Picking some of the elements. The length of a selection is symbolic until something needs it.
  class NDArray
    # The elements for which the block is truthy, in order.
    def select(&block) = Native.select(truths(block, :select), self)
    alias filter select

    # The elements for which the block is not truthy, in order.
    def reject(&block) = Native.select(~truths(block, :reject), self)

    # The elements for which the block is truthy, and the others.
    def partition(&block)
      kept = truths(block, :partition)
      [Native.select(kept, self), Native.select(~kept, self)]
    end

    # A copy in which what `self[index]` picks has these values, broadcast and cast. The last duplicate wins.
    def put(index, values) = Replacement.new(self, index).with(values)

    private

    def truths(block, name)
      map(dtype: :bool, &Arguments.block(block, name)).tap { check_vector(self, name) }
    end

    # As in NumPy, a mask has the shape of the first axes, which become one.
    def masked(mask)
      rows = Mask.rows_of(self, mask)
      kept = mask.flatten
      return rows[Mask.positions(kept)] if rows.ndim > 1

      Native.select(kept, rows)
    end
  end
end
