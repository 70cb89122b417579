# frozen_string_literal: true

module ParaRuby
  # Arrays that are copies of other data.
  module Import
    NUMO_DTYPES = {
      "Numo::Int8" => :int8, "Numo::Int16" => :int16, "Numo::Int32" => :int32, "Numo::Int64" => :int64,
      "Numo::UInt8" => :uint8, "Numo::UInt16" => :uint16, "Numo::UInt32" => :uint32, "Numo::UInt64" => :uint64,
      "Numo::SFloat" => :float32, "Numo::DFloat" => :float64
    }.freeze

    class << self
      def array(source, dtype)
        return Native.from_nested(source, dtype) if source.is_a?(Array)

        array = source.is_a?(NDArray) ? source.dup : foreign(source)
        dtype ? array.cast(dtype) : array
      end

      def binary(string, dtype, shape)
        raise TypeError, "from_binary takes a String, not #{string.class}" unless string.is_a?(String)

        Native.from_binary(String.new(string).freeze, dtype, shape && Arguments.shape([shape]))
      end

      # The array in a dtype that it is to share with others. Unlike a cast, it rounds no Integer.
      def promote(array, dtype, name)
        source = array.dtype
        if source.is_a?(Array) && dtype.is_a?(Array) && source != dtype
          return Native.zip(array.unzip.zip(dtype).map { |member, wanted| promote(member, wanted, name) })
        end
        return array.cast(dtype) unless Dtypes.long?(source) && dtype == :float64

        # A block that gives Integers beside Floats checks that each is exact.
        raises = [RangeError, "#{name} would round an Integer to join it with Floats; cast it first if that is meant"]
        Blocks.map(->(x) { x.zero? ? 0.0 : x }, [array], array.shape, name:, raises:)
      end

      private

      def foreign(source)
        return numo(source) if source.class.ancestors.any? { |ancestor| ancestor.name == "Numo::NArray" }

        Native.from_memory_view(source) ||
          raise(TypeError, "cannot make an array from #{source.class}: give an Array, a Numo array or a MemoryView")
      end

      def numo(source)
        dtype = NUMO_DTYPES[source.class.name]
        plain = source.instance_of?(Object.const_get("Numo::Bit")) ? :bool : dtype
        # Numo gives an empty array the shape of a scalar, and no bytes to copy.
        return Native.from_nested([], plain).reshape(source.shape.empty? ? [0] : source.shape) if source.empty?
        return binary(source.to_binary, dtype, source.shape) if dtype

        Native.from_nested(source.flatten.to_a, plain).reshape(source.shape)
      end
    end
  end
end
