# frozen_string_literal: true

module ParaRuby
  # reduce_by with no sort. A fold in order goes through the rows once, with a state for each key.
  #
  # One that may be regrouped does so only for a few keys. A lane takes one column of a run of rows into bins of its
  # own, and then each key's bins are combined in the order of the runs. Runs have a fixed length, so the grouping is
  # the same everywhere.
  class Binning
    # Each of these compiles a kernel of its own. A lane notes the bins that it has filled in the bits of one word.
    CAPACITIES = [8, 32, 64].freeze
    # Not a power of two, or the lanes would read the same sets of the cache.
    RUN = 2056
    FEWEST_ROWS = 8 * RUN
    # A worker needs only one slab of the rows at a time. It has at most so many runs, and so many lanes.
    SLAB_RUNS = 256
    SLAB_LANES = 2048
    # Masks, which spare the checks for overflow.
    WORD = (1 << 64) - 1
    INDEX = (1 << 62) - 1
    # A block with a loop gains more from running this many states side by side than a sort costs.
    MANY_STATES = 256
    # By their names in monoids.cpp. Each keeps a NaN once it has met one.
    OPERATIONS = {
      "+" => ->(a, b) { a + b }, "*" => ->(a, b) { a * b }, "last" => ->(_, b) { b },
      "&" => ->(a, b) { a & b }, "|" => ->(a, b) { a | b }, "^" => ->(a, b) { a ^ b },
      "max" => ->(a, b) { [a, b].max }, "last_max" => ->(a, b) { [b, a].max },
      "min" => ->(a, b) { [a, b].min }, "last_min" => ->(a, b) { [b, a].min }
    }.freeze

    class << self
      # The states by key and column, or nil if they need a Grouping. So they do if an element raises, since only the
      # states that depend on that one may.
      def reduce(rows, keys, size, fold)
        return if rows.empty? || size.zero?

        fold.unless_faulty do
          next in_order(rows, keys, size, fold) unless fold.regroups?

          new(fold.leaves(rows), keys, size, fold).totals if suits?(rows, size, fold)
        end
      rescue CompileError # The block may be too near a limit to be called from another.
        nil
      end

      private

      def in_order(rows, keys, size, fold)
        width = rows.shape.fetch(1)
        return if fold.loops? && size * width >= MANY_STATES

        places = Keys.within(keys, size, :reduce_by)
        if width > 1
          spread = Broadcast.stretch(places.reshape(-1, 1), rows.shape)
          places = Blocks.map(->(key, _row, column) { key * width + column }, [spread], rows.shape, with_index: true)
        end
        fold.in_order(Native.zip([places, rows]), Broadcast.stretch(fold.init, Arguments.shape([size * width])), nil)
      end

      # Of the checks that a fold of Floats needs, it makes only those for a sum or an extreme.
      def suits?(rows, size, fold)
        size <= CAPACITIES.fetch(-1) && rows.shape.fetch(0) >= FEWEST_ROWS && (fold.init.dtype in :int64 | :float64) &&
          !(fold.guarded? && ["", "*"].include?(fold.operation))
      end
    end

    def initialize(values, keys, size, fold)
      @width = values.shape.fetch(1)
      @values = values
      @keys = keys
      @size = size
      @capacity = CAPACITIES.find { |capacity| capacity >= size } || size
      @fold = fold
      @block = OPERATIONS.fetch(fold.operation, fold.block)
      @dtype = fold.init.dtype
    end

    def totals
      start = Broadcast.stretch(@fold.init, [@size, @width])
      slab = RUN * (SLAB_LANES / @width).clamp(1, SLAB_RUNS)
      0.step(@keys.size - 1, slab).inject(start) { |before, first| add(before, first...(first + slab)) }
    end

    private

    def add(before, rows)
      keys, values = @keys[rows], @values[rows].flatten.cast(@dtype)
      members = bins_of(keys, values).compute.unzip
      bins, filled = members.fetch(0), members.fetch(1)
      table = ParaRuby.from_binary(bins.to_binary, dtype: @dtype, shape: [*bins.shape, @capacity])
      joined(before, table, filled).compute
    ensure
      [keys, values].each { |array| array&.free }
    end

    # For each run and column, its bins and which of them are filled.
    def bins_of(keys, values)
      block, capacity, size, width = @block, @capacity, @size, @width
      blank = @dtype == :float64 ? 0.0 : 0
      fill = lambda do |run, column|
        bins = Array.new(capacity, blank)
        filled = 0
        (run * RUN).upto([(run + 1) * RUN, keys.size].min - 1) do |row|
          key, value = keys[row], values[(row * width + column) & INDEX]
          raise IndexError unless key >= 0 && key < size

          bit = (1 << (key & 63)) & WORD
          bins[key] = filled.nobits?(bit) ? value : block.call(bins[key], value)
          filled |= bit
        end
        [bins, filled]
      end
      Blocks.tabulate(fill, [(keys.size + RUN - 1) / RUN, @width], dtype: [[@dtype] * @capacity, :uint64])
    end

    def joined(before, table, filled)
      block, runs, adds, guarded = @block, table.shape.fetch(0), @fold.operation == "+", @fold.guarded?
      join = lambda do |total, key, column|
        runs.times { |run| total = block.call(total, table[run, column, key]) if (filled[run, column] >> key).odd? }
        raise FloatDomainError if guarded && (adds ? !total.finite? : total.to_f.nan?)

        total
      end
      Blocks.map(join, [before], before.shape, with_index: true)
    end
  end
end
