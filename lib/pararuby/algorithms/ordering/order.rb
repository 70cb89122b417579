# frozen_string_literal: true

module ParaRuby
  # The stable order of each row of a matrix, or of a vector. Workers sort only one or two words, so each key is spelt
  # as a string of bits that compare as it does, between its row and its position. A key too long for that takes
  # several sorts, starting from its end.
  class Order
    # Some bits of every key: an array of integers below 2**width.
    Field = Struct.new(:integers, :width)

    WORD = 64
    MASK = (1 << WORD) - 1
    INFINITY_BITS = { float32: 0x7f80_0000, float64: 0x7ff0_0000_0000_0000 }.freeze

    class << self
      # An array for each number or bool in the tuples.
      def columns(array) = array.dtype.is_a?(Array) ? array.unzip.flat_map { |member| columns(member) } : [array]

      # The elements at `positions`, each within its own row.
      def pick(array, positions, name)
        block = array.ndim == 1 ? ->(position, _) { array[position] } : ->(position, row, _) { array[row, position] }
        Blocks.map(block, [positions], positions.shape, with_index: true, dtype: array.dtype, name:)
      end

      # Gives the block each array's lines along an axis as the rows of a matrix, and puts the rows of its result in
      # their place. The arrays have one shape.
      def along(arrays, axis)
        others = arrays.fetch(0).shape
        length = others.delete_at(axis) || 0
        return yield(arrays) if others.empty?

        rows = yield(arrays.map { |array| move_axis(array, axis, -1).reshape(others.inject(1, :*), length) })
        move_axis(rows.reshape(*others, rows.shape.fetch(1)), others.size, axis)
      end

      private

      def move_axis(array, from, to) = array.transpose(((0...array.ndim).to_a - [from]).insert(to, from))
    end

    # `best` is :least or :largest for the order of min(n) or max(n), in which NaN comes first.
    def initialize(keys, name, best: nil)
      @keys = keys
      @shape = keys.shape
      @name = name
      @descending = best == :largest
      @nan_first = !best.nil?
    end

    # For each place in the order, the key's position in its row. If the keys are integers known to be in 0...limit,
    # saying so makes it faster.
    def positions(limit: nil)
      fields = limit ? [field(@keys, (limit - 1).bit_length, signed: false)] : fields_of(@keys)
      room = 2 * WORD - @shape.sum { |length| (length - 1).bit_length }
      order = sort(take_last(fields, room))
      until fields.empty?
        earlier = take_last(fields, room).map { |field| Field.new(pick(field.integers, order), field.width) }
        order = pick(order, sort(earlier))
      end
      order
    end

    private

    def fields_of(keys)
      Order.columns(keys).map do |column|
        dtype = column.dtype
        next field(column.cast(:uint8), 1, signed: false) if dtype == :bool

        width = Dtypes.bits(dtype)
        field(Dtypes.float?(dtype) ? ranks(column, width) : column, width, signed: !Dtypes.unsigned?(dtype))
      end
    end

    def field(integers, width, signed:)
      mask = Arguments.wrap((1 << width) - 1)
      flipped = (signed ? -1 << (width - 1) : 0) ^ (@descending ? -1 : 0)
      Field.new(words(->(integer) { (integer ^ flipped) & mask & MASK }, integers), width)
    end

    # Signed integers in the order of the floats, with one for both zeros and one for all NaNs.
    def ranks(floats, width)
      magnitudes = (1 << (width - 1)) - 1
      infinity = INFINITY_BITS.fetch(floats.dtype)
      nan = @nan_first == @descending ? infinity + 1 : -infinity - 1
      block = lambda do |bits|
        magnitude = bits & magnitudes
        signed = bits.negative? ? -magnitude : magnitude
        magnitude > infinity ? nan : signed
      end
      Blocks.map(block, [Native.bits(floats)], @shape, name: @name)
    end

    # Removes up to `width` bits from the end of the fields, and gives those.
    def take_last(fields, width)
      return [] if width.zero? || fields.empty?

      last = fields.pop || raise
      return take_last(fields, width - last.width) << last if last.width <= width

      fields << Field.new(words(->(word) { word >> width }, last.integers), last.width - width)
      [Field.new(low_bits(last.integers, width, :uint64), width)]
    end

    def sort(key_fields)
      fields = coordinates.insert(-2, *key_fields)
      low = pack(take_last(fields, WORD))
      sorted = Native.sort(fields.empty? ? low : pack(fields).zip(low), @name.to_s).reshape(@shape)
      low_bits(sorted, (@shape.fetch(-1) - 1).bit_length, :int64)
    end

    def coordinates
      blocks = @shape.size == 1 ? [->(position) { position }] : [->(row, _) { row }, ->(_, position) { position }]
      @shape.map.with_index do |length, axis|
        Field.new(Blocks.tabulate(blocks.fetch(axis), @shape, dtype: :uint64, name: @name), (length - 1).bit_length)
      end
    end

    def pack(fields)
      fields.drop(1).inject(fields.fetch(0).integers) do |packed, field|
        width = field.width
        words(->(high, low) { ((high << width) | low) & MASK }, packed, field.integers)
      end
    end

    def low_bits(words, width, dtype)
      mask = (1 << width) - 1
      Blocks.map(->(word) { word & mask }, [words], @shape, dtype:, name: @name)
    end

    def words(block, *operands) = Blocks.map(block, operands, @shape, dtype: :uint64, name: @name)

    def pick(array, positions) = Order.pick(array, positions, @name)
  end
end
