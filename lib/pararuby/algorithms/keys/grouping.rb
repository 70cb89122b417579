# frozen_string_literal: true

module ParaRuby
  # The rows of each key, found by a stable sort of the keys. Long arrays go a slab at a time, so that the order takes
  # little memory. A slab's length depends only on the number of keys, and so does the grouping of each key's rows.
  class Grouping
    SHORTEST_SLAB = 1 << 21
    ROWS_PER_KEY = 4

    # Some rows, their positions sorted by key, and where each key's begin among those.
    Slab = Struct.new(:rows, :order, :offsets)

    # An iteration uses the same keys at every step, so the keys keep their order from the second use on.
    def self.of(keys, size)
      memory = keys.__send__(:derived)
      memory[[:grouping, size]]&.tap(&:remember) || (memory[[:grouping, size]] = new(keys, size))
    end

    def initialize(keys, size)
      @keys = Keys.within(keys, size, :reduce_by)
      @size = size
      @slabs = nil
    end

    def remember
      @slabs = slabs.to_a
    end

    # The states of a fold over the rows of a matrix, by key and column.
    def reduce(rows, fold)
      states = Broadcast.stretch(fold.init, Arguments.shape([rows.shape.fetch(1) * @size]))
      slabs.each { |slab| states = add(states, rows, slab, fold) } unless rows.empty?
      states
    end

    private

    def slabs
      length = [SHORTEST_SLAB, ROWS_PER_KEY * @size].max
      @slabs || (0...@keys.size).step(length).lazy.map { |first| slab(first...(first + length)) }
    end

    def slab(rows)
      keys = @keys[rows].compute
      Slab.new(rows, Order.new(keys, :reduce_by).positions(limit: [@size, 2].max), Keys.offsets(keys, @size))
    end

    def add(states, values, slab, fold)
      width = values.shape.fetch(1)
      sorted = width == 1 ? values.flatten[slab.rows][slab.order] : values[slab.rows][slab.order].flatten
      Segments.of(slab.offsets, sorted, :reduce_by, width).reduce(sorted, fold, states, width)
    ensure
      # Otherwise every slab's order would stay until Ruby collects these.
      [sorted, (slab.order unless @slabs)].each { |array| array&.free }
    end
  end
end
