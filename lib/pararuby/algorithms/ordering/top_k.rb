# frozen_string_literal: true

module ParaRuby
  # The best few elements of a vector, without sorting it. The nth best of a sample is no better than the nth best of
  # all, so one pass that keeps what is at least that good leaves few to sort.
  class TopK
    # It pays only if the vector is this long, and this many times as long as the result.
    SHORTEST = 4096
    LEAST_RATIO = 32
    # A step that shares no factor with this seldom matches a period in the data.
    SMALL_PRIMES = 2 * 3 * 5 * 7 * 11 * 13

    class << self
      # [values, positions] of the best `count` in each row. `best` is as for Order.
      def by_sorting(rows, count, best, name)
        positions = Order.new(rows, name, best:).positions
        count = [count, rows.shape.fetch(-1)].min
        positions = rows.ndim == 1 ? positions[0...count] : positions[0.., 0...count]
        [Order.pick(rows, positions, name), positions]
      end

      # The same for a vector.
      def of(vector, count, best, name)
        return by_sorting(vector, count, best, name) if vector.size < [SHORTEST, count * LEAST_RATIO].max || count.zero?

        new(vector, count, best, name).result
      rescue Site::Fault
        by_sorting(vector, count, best, name) # which raises the first element's error, and only when it is needed
      end
    end

    def initialize(vector, count, best, name)
      @vector = vector
      @count = count
      @best = best
      @name = name
    end

    def result
      pairs = candidates.unzip
      best, order = TopK.by_sorting(pairs.fetch(0), @count, @best, @name)
      [best, Order.pick(pairs.fetch(1), order, @name)]
    end

    private

    # Pairs of an element and its position. Positions decide ties, so even constant data leaves few.
    def candidates
      value, last = bound
      value = Comparison.flat(value)
      before = Comparison.before(value.dtype, best: @best)
      block = lambda do |element, position|
        before.call(element, value[0]) || (position <= last && !before.call(value[0], element))
      end
      kept = Blocks.map(block, [Comparison.flat(@vector)], @vector.shape, with_index: true, name: @name)
      Native.select(kept, @vector.zip(Constructors.range(@vector.size))).compute
    end

    # The sample's nth best, as an array of one, and its position. The step makes the sample as long as the candidates
    # are likely to be.
    def bound
      step = Integer.sqrt(@vector.size / @count)
      step += 1 until step.gcd(SMALL_PRIMES) == 1
      values, places = TopK.by_sorting(@vector[(0...@vector.size).step(step)], @count, @best, @name)
      [values.last(1).compute, places.last * step]
    end
  end
end
