# frozen_string_literal: true

module ParaRuby
  # Some positions in 0...size, in a form that each element can look itself up in: a bit for each position, and for each
  # word of bits, where its positions begin in the list.
  class PositionIndex
    SHIFT = 5
    WIDTH = 1 << SHIFT

    # The positions ascend, and may repeat. Any that equal `size` are left out.
    def initialize(positions, size)
      @size = size
      @positions = positions
      @starts = Keys.offsets(positions.map { |position| position >> SHIFT }, (size >> SHIFT) + 1)
    end

    # Whether each position is marked.
    def mask
      words = bits
      Blocks.tabulate(->(i) { (words[i >> SHIFT] >> (i & (WIDTH - 1))).odd? }, [@size])
    end

    # For each marked position, its last place in the list. For any other it means nothing.
    def places
      positions, starts = @positions, @starts
      search = lambda do |i|
        second = starts[i >> SHIFT] + 1
        Sorted.first_false(second, starts[(i >> SHIFT) + 1] - second) { |place| positions[place] <= i } - 1
      end
      Blocks.tabulate(search, [@size])
    end

    private

    def bits
      positions, starts = @positions, @starts
      collect = lambda do |word|
        (starts[word]...starts[word + 1]).reduce(0) { |bits, k| bits | (1 << (positions[k] & (WIDTH - 1))) }
      end
      Blocks.tabulate(collect, [starts.size - 1], dtype: :uint32)
    end
  end
end
