# frozen_string_literal: true

require_relative "arithmetic"

module GraphFuzz
  # A block's source, and a twin of it for plain Ruby to run. The twin passes its result and every value in parentheses
  # through `checked`, so write each step of arithmetic that could round or overflow in parentheses of its own.
  class Block
    GROUPING = /(?<![\w?\]])\(/
    EXTREME = /\]\.(?=min|max)/
    # An Integer with more bits than this would make the twin slow.
    MOST_BITS = 400
    # Floats up to the first number, that are whole when multiplied by the second, add exactly in any grouping.
    EXACT = { float32: [2**14, 2**8], float64: [2**30, 2**20] }.freeze

    # `floats` is the dtype that the block's Floats have. If it may be `regrouped`, none of them may be rounded.
    def initialize(parameters, body, captures, floats: :float64, regrouped: false)
      @source = "{ |#{parameters}| #{body} }"
      @floats = floats
      @exact = EXACT.fetch(floats) if regrouped && body.match?(%r{ [-+*/] })
      twin = body.gsub(GROUPING, "checked(").gsub(EXTREME, "].then { |all| all.grep(Float).select(&:nan?).first(1)" \
                                                           ".then { |nan| nan.empty? ? all : nan } }.")
      @twin = compile("#{captures.join("; ")}; proc { |#{parameters}| checked((#{twin})) }")
    end

    def to_s = @source
    def to_proc = @twin
    def call(...) = @twin.call(...)

    # Whether an Integer has left 64 bits. ParaRuby may then raise RangeError where Ruby goes on.
    def overflowed? = @overflowed

    private

    def compile(source) = instance_eval(source)

    def checked(value)
      case value
      when Integer then note_overflow(value) if value.bit_length > 63
      when Float then return rounded(value)
      when Array then return value.map { checked(_1) }
      end
      value
    end

    def note_overflow(integer)
      throw :unsuitable if integer.bit_length > MOST_BITS
      @overflowed = true
    end

    def rounded(float)
      throw :unsuitable if @exact && float.finite? && (float.abs > @exact.first || float * @exact.last % 1 != 0)
      @floats == :float32 ? Dtypes.cast(float, :float32) : float
    end
  end
end
