# frozen_string_literal: true

require_relative "graph"

module GraphFuzz
  # Runs a graph's script through ParaRuby, and holds its outputs to what plain Ruby gave.
  class Comparison
    # What an NDArray turned out to be.
    Reading = Struct.new(:elements, :dtype, :shape)

    def self.same?(expected, actual)
      case expected
      when Near then actual.is_a?(Float) && (actual - expected.value).abs <= expected.tolerance
      when Float then actual.is_a?(Float) && (expected.nan? ? actual.nan? : [expected].pack("G") == [actual].pack("G"))
      when Array then actual.is_a?(Array) && expected.size == actual.size && expected.zip(actual).all? { same?(*_1) }
      else expected.eql?(actual)
      end
    end

    def initialize(script)
      @script = script
      @outputs = script.outputs
    end

    # The kind of a Fuzz::Verdict, and its detail. What agrees is a :value, an :error, or an :overflow that is excused.
    def judge
      readings = run
    rescue StandardError => e
      judge_error(e)
    else
      return [:missed_error, "expected #{@script.errors.join(" or ")}, got no error"] if @script.errors.any?

      difference = @outputs.zip(readings).filter_map { difference(*_1) }.first
      difference ? [:wrong_value, difference] : [:value]
    end

    private

    def run
      source = "#{@script.source}\n[#{@outputs.join(", ")}]"
      Object.new.instance_eval(source).map { _1.is_a?(ParaRuby::NDArray) ? read(_1) : _1 }
    end

    def read(array) = Reading.new(array.to_a.flatten(array.ndim - 1), array.dtype, array.shape)

    def judge_error(error)
      return [:error] if @script.errors.include?(error.class)
      return [:overflow] if error.instance_of?(RangeError) && @script.may_overflow?

      [:wrong_error, "expected #{@script.errors.empty? ? "no error" : @script.errors.join(" or ")}, " \
                     "got #{error.class}: #{error.message}"]
    end

    def difference(tensor, actual)
      return mismatch(tensor, tensor.elements.first, actual) if tensor.rank.zero?
      return "#{tensor} should be an array, but is #{actual.inspect}" unless actual.is_a?(Reading)

      mismatch("#{tensor}.dtype", tensor.dtype, actual.dtype) ||
        mismatch("#{tensor}.shape", tensor.shape, actual.shape) ||
        mismatch("#{tensor}.flatten", tensor.elements, actual.elements)
    end

    def mismatch(name, expected, actual)
      return if Comparison.same?(expected, actual)

      if expected.is_a?(Array) && actual.is_a?(Array) && expected.size == actual.size && expected.size > 8
        index = expected.each_index.find { !Comparison.same?(expected[_1], actual[_1]) }
        return mismatch("#{name}[#{index}]", expected[index], actual[index])
      end
      "#{name} should be #{expected.inspect[0, 200]}, but is #{actual.inspect[0, 200]}"
    end
  end
end
