# frozen_string_literal: true

module ParaRuby
  # The groups of equal elements in a vector that is not empty. As for `eql?`, the two zeros are equal, and NaN equals
  # nothing. A stable sort brings each group together, with its first occurrence first.
  class Distinct
    # A long vector with few groups is thinned out this many elements at a time, which takes little memory.
    SLAB = 1 << 21

    class << self
      # The position of each first occurrence, in ascending order.
      def positions(keys, name)
        parts = thinned(keys, name)
        return new(keys, name).positions unless parts

        places = Constructors.concat(parts.map(&:first), 0)
        places[new(keys[places], name).positions]
      end

      # [positions, the size of each one's group].
      def groups(keys, name)
        parts = thinned(keys, name)
        return new(keys, name).groups(nil) unless parts

        places = Constructors.concat(parts.map(&:first), 0)
        positions, counts = new(keys[places], name).groups(Constructors.concat(parts.map(&:last), 0))
        [places[positions], counts]
      end

      private

      # The groups of each slab, unless the first shows that few elements repeat.
      def thinned(keys, name)
        return if keys.size <= SLAB

        (0...keys.size).step(SLAB).map do |first|
          distinct = new(keys[first...(first + SLAB)], name)
          break if first.zero? && distinct.count > SLAB / 2

          positions, counts = distinct.groups(nil)
          [(positions + first).compute, counts.compute]
        end
      end
    end

    def initialize(keys, name)
      @size = keys.size
      @name = name
      @order = Order.new(keys, name).positions
      # For each group, its place in the sorted keys, and where it first occurs.
      @starts = starts(Order.pick(keys, @order, name))
      @firsts = Order.pick(@order, @starts, name)
    end

    def count = @firsts.size

    def positions = @firsts.sort

    # With `weights`, each element stands for that many.
    def groups(weights)
      order = Order.new(@firsts, @name).positions(limit: @size)
      offsets = ParaRuby.concat([@starts, [@size]])
      counts = weights ? weights[@order].segmented_reduce(offsets, 0, check: false) { |a, b| a + b } : offsets.diff
      [Order.pick(@firsts, order, @name), Order.pick(counts, order, @name)]
    end

    private

    def starts(sorted)
      sorted = Comparison.flat(sorted)
      differ = sorted.dtype.is_a?(Array) ? ->(a, b) { a.zip(b).any? { |x, y| x != y } } : ->(x, y) { x != y }
      Constructors.range(@size).select { |place| place.zero? || differ.call(sorted[place - 1], sorted[place]) }
    end
  end
end
