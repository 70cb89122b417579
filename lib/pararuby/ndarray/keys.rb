# frozen_string_literal: true

module ParaRuby
  # One result for each key or bin.
  class NDArray
    # How many elements equal each of 0...size, where every element must lie. By default it reaches the greatest.
    # @example
    #   ParaRuby.array([0, 2, 2]).bincount.to_a # => [1, 0, 2]
    def bincount(size = nil)
      keys = Keys.integers(self, :bincount).flatten
      keys = Keys.within(keys, size.nil? ? Arguments::SIGNED.end : Keys.size(size, "the size of bincount"), :bincount)
      return Keys.count(keys, size) if size

      Symbolic.unless_failing(keys, keys.cast(:int64)) { Keys.count(keys, Keys.enough_for(keys)) }
    end

    # How many elements fall in each of that many equal bins, or between those edges, as NumPy counts them.
    # @example
    #   ParaRuby.array([0.1, 0.2, 0.9]).histogram(2, range: 0..1).to_a # => [2, 1]
    def histogram(bins = 10, range: nil) = Histogram.counts(self, bins, range)

    # For each segment, the left fold of its elements from `init`. The offsets ascend from 0 to the size.
    # @example
    #   ParaRuby.array([1, 2, 3, 4]).segmented_reduce([0, 3, 4], 0, &:+).to_a # => [6, 4]
    def segmented_reduce(offsets, init, check: true, &block)
      fold = Fold.new(self, block, [init], name: :segmented_reduce, check:)
      fold.finish(Segments.of(offsets, self, :segmented_reduce).reduce(self, fold, fold.init))
    end

    # For each key in 0...size, the left fold from `init` of the rows that have that key.
    # @example
    #   ParaRuby.array([10, 20, 30]).reduce_by([1, 0, 1], 0, &:+).to_a # => [20, 40]
    def reduce_by(keys, init, size: nil, check: true, &block)
      keys = Keys.integers(Arguments.array(keys), :reduce_by)
      unless keys.ndim == 1 && keys.size == shape.first
        raise ShapeError, "reduce_by needs a key for each row of shape #{shape}, not keys of shape #{keys.shape}"
      end

      size = Keys.size(size || Keys.enough_for(keys), "size:")
      fold = Fold.new(self, block, [init], name: :reduce_by, check:)
      rows = reshape(keys.size, shape.drop(1).inject(1, :*))
      states = Binning.reduce(rows, keys, size, fold) || Grouping.of(keys, size).reduce(rows, fold)
      fold.finish(states.reshape(size, *shape.drop(1)))
    end
  end
end
