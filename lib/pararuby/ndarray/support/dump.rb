# frozen_string_literal: true

require "zlib"

module ParaRuby
  # The bytes that Marshal stores for the library's objects. People keep them, so every version that was ever written
  # has to stay readable. docs/reference/exchange.md gives the layout.
  class Dump
    VERSION = 1
    # A dtype's code is its place here. Zero starts a tuple.
    DTYPES = %i[tuple bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64].freeze
    # Marshal counts a String's bytes in signed 32 bits.
    MOST_BYTES = (1 << 31) - 1
    PRELUDE_BYTES = 5

    class << self
      def array(array)
        description = [array.ndim, *array.shape].pack("CQ<*") + dtype(array.dtype)
        bytes = array.size * Dtypes.columns(array.dtype).sum { |column| Dtypes.bits(column) / 8 }
        if PRELUDE_BYTES + description.bytesize + bytes > MOST_BYTES
          raise ArgumentError, "Marshal cannot hold an array of #{bytes} bytes, as its limit is 2 GiB; use save_npy"
        end

        seal(array.to_binary.prepend(description))
      end

      def seed(seed) = seal([seed].pack("q<"))

      def load_array(dump) = new(dump).array

      def load_seed(dump) = new(dump).seed

      private

      def seal(body) = body.prepend([VERSION, Zlib.crc32(body)].pack("CL<"))

      def dtype(dtype)
        return [DTYPES.index(dtype)].pack("C") unless dtype.is_a?(Array)

        [0, dtype.size].pack("CL<") + dtype.map { |member| dtype(member) }.join
      end
    end

    def initialize(dump)
      @rest = dump
      version = take("C", 1)
      if version > VERSION
        raise FormatError, "the Marshal dump has format #{version}, so it is damaged or from a newer ParaRuby; " \
                           "this one reads up to format #{VERSION}"
      end
      refuse("it has no format number") if version.zero?
      refuse("its checksum is wrong") unless take("L<", 4) == Zlib.crc32(@rest)
    end

    def array
      shape = Array.new(take("C", 1)) { take("Q<", 8) }
      type = dtype(0)
      Import.binary(@rest, type, shape)
    rescue ShapeError => e
      refuse(e.message)
    end

    def seed = take("q<", 8).tap { refuse("it goes on after its end") unless @rest.empty? }

    private

    def dtype(depth)
      code = take("C", 1)
      return DTYPES.fetch(code) { refuse("it has an unknown dtype, #{code}") } unless code.zero?

      count = take("L<", 4)
      refuse("it has an impossible tuple") unless count.between?(1, @rest.bytesize) && depth < Dtypes::DEEPEST_TUPLE
      Array.new(count) { dtype(depth + 1) }
    end

    def take(format, bytes)
      refuse("it is truncated") if @rest.bytesize < bytes
      number, = @rest.unpack(format)
      @rest = @rest.byteslice(bytes..).to_s
      number.to_i
    end

    def refuse(cause) = raise(FormatError, "the Marshal dump is damaged: #{cause}")
  end
end
