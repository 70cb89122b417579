# frozen_string_literal: true

module GraphFuzz
  # The manual's rules for dtypes, in plain Ruby.
  module Dtypes
    RANGES = [8, 16, 32, 64].flat_map do |bits|
      [[:"int#{bits}", -(2**(bits - 1))..((2**(bits - 1)) - 1)], [:"uint#{bits}", 0..((2**bits) - 1)]]
    end.to_h.freeze
    INTEGERS = RANGES.keys.freeze
    FLOATS = %i[float32 float64].freeze
    SCALARS = [:bool, *INTEGERS, *FLOATS].freeze
    # What an operation may ask of its operand's dtype.
    KINDS = {
      any: proc { true },
      scalar: proc { _1.is_a?(Symbol) },
      tuple: proc { _1.is_a?(Array) },
      bool: proc { _1 == :bool },
      integer: proc { INTEGERS.include?(_1) },
      float: proc { FLOATS.include?(_1) },
      number: proc { _1.is_a?(Symbol) && _1 != :bool },
      ordered: proc { ![_1].flatten.include?(:bool) }
    }.freeze

    module_function

    def is?(dtype, kind) = KINDS.fetch(kind).call(dtype)
    def unsigned?(dtype) = dtype.start_with?("u")

    # Maps the scalar dtypes in a tuple, or the one that is not in a tuple.
    def map(dtype, &) = dtype.is_a?(Array) ? dtype.map { map(_1, &) } : yield(dtype)

    # What a block gives when it yields such an element.
    def yielded(dtype) = map(dtype) { is?(_1, :integer) ? :int64 : _1 }

    def zero(dtype) = map(dtype) { cast(0, _1) }

    # The dtype that two widen to.
    def common(left, right)
      return left if left == right
      return left.zip(right).map { common(*_1) } if left.is_a?(Array)
      return :float64 if is?(left, :float) || is?(right, :float)

      [left, right].include?(:uint64) && unsigned?(left) && unsigned?(right) ? :uint64 : :int64
    end

    # A cast to a common dtype, which may round no Integer.
    def promote(value, dtype) = cast(value, dtype).tap { raise RangeError if rounded?(value, _1) }

    def rounded?(value, result)
      [value].flatten.zip([result].flatten).any? { |before, after| before.is_a?(Integer) && before != after }
    end

    def cast(value, dtype)
      return value.zip(dtype).map { cast(*_1) } if dtype.is_a?(Array)

      number = value.is_a?(Numeric) ? value : [false, true].index(value)
      case dtype
      when :bool then number != 0
      when :float64 then number.to_f
      when :float32 then [number].pack("f").unpack1("f")
      else number.to_i.tap { raise RangeError unless RANGES.fetch(dtype).cover?(_1) }
      end
    end
  end
end
