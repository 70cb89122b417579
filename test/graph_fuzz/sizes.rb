# frozen_string_literal: true

module GraphFuzz
  # Sizes and shapes around the lengths at which the library changes course.
  module Sizes
    # The edges, and how many graphs in 1,000 get one of them. Plain Ruby is slow, so the large ones are rare.
    EDGES = {
      # Lanes, and the parts of a concat.
      [1, 2, 4, 8] => 180,
      # Groups of vectors, rows that are read by stride, a warp, and the fan-in along an axis.
      [16, 32] => 180,
      # The grain of a split, the rows of a transpose's patch, a product's tile, and the longest plain segment.
      [64, 96, 128] => 210,
      # A grain for each of three workers, a thread block, and a long axis.
      [192, 256, 512] => 200,
      # The depth of a product, a batch, the first stretch of a search, and the shortest cut.
      [768, 1024] => 100,
      # The columns of a patch, a run of reduce_by, a quick sort, and the best n without a sort.
      [2048, 2056, 4096] => 78,
      # A leaf and a tile of a sort, a GPU's shared bins, and reduce_by without a sort.
      [8192, 16_384, 16_448] => 34,
      # A sample sort, a cached tile of a scan, and a read that is worth a task.
      [32_768, 65_536] => 17,
      # The largest tile.
      [262_144] => 1
    }.freeze
    LENGTHS = EDGES.keys.flatten.flat_map { [_1 - 1, _1, _1 + 1] }.uniq.freeze

    module_function

    def size(random)
      edges, = EDGES.max_by { |_, weight| random.rand**(1.0 / weight) }
      edges.sample(random:) + random.rand(-1..1)
    end

    # A length of up to `most`, and seldom 0.
    def length(most, random) = random.rand(60).zero? ? 0 : LENGTHS.grep(1..most).sample(random:) || 1

    # About `size` elements. Either one axis has that length, or several have a shorter one that is at an edge too.
    def shape(rank, size, random)
      others = Array.new(rank - 1) { random.rand(1..3) }
      return [size, *others].shuffle(random:) if size <= 9 || (size < 1500 / rank && random.rand(3).zero?)

      others = Array.new(rank - 1) { length((size**(1.2 / rank)).round, random) }
      rest = size.fdiv([others.inject(1, :*), 1].max).ceil
      [LENGTHS.find { _1 >= rest }, *others].shuffle(random:)
    end
  end
end
