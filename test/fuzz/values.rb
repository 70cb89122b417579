# frozen_string_literal: true

module Fuzz
  # Numbers for inputs, literals and captures: mostly tame, and an edge value at the given rate.
  class Values
    INTEGER_EDGES = [
      -2**63, 1 - (2**63), (2**63) - 1, (2**63) - 2, 2**62, -(2**62) - 1, 2**53, (2**53) + 1, -(2**53) - 1, 2**52,
      (2**51) + 1, 2**32, (2**32) - 1, 2**31, (2**31) - 1, -2**31, 3_037_000_499, 3_037_000_500, 63, 64, -64, 0, -1
    ].freeze
    FLOAT_EDGES = [
      0.0, -0.0, Float::NAN, Float::INFINITY, -Float::INFINITY, Float::MAX, -Float::MAX, Float::MIN, 5.0e-324,
      Float::EPSILON, 0.49999999999999994, -0.5, 2.0**31, (2.0**52) - 0.5, (2.0**52) + 1, 2.0**53, -2.0**53, 2.0**63,
      -2.0**63, (2.0**63).prev_float, 2.0**64, 1.0e100, -1.0e-100
    ].freeze
    WORD_EDGES = [0, 1, 2**32, (2**63) - 1, 2**63, (2**63) + 1, (2**63) + 1025, (2**64) - 1025, (2**64) - 1].freeze

    def self.literal(value)
      return "[#{value.map { literal(_1) }.join(", ")}]" if value.is_a?(Array)
      return value.inspect unless value.is_a?(Float) && !value.finite?
      return "Float::NAN" if value.nan?

      value.positive? ? "Float::INFINITY" : "-Float::INFINITY"
    end

    def initialize(random, edge_rate)
      @random = random
      @edge_rate = edge_rate
    end

    def int
      edge(INTEGER_EDGES) || @random.rand([0..4, -9..9, -9..9, -100..100, -100..100, -99_999..99_999].sample(random:))
    end

    # Quarters give ties to round and equal neighbours; the others give inexact results.
    def float = edge(FLOAT_EDGES) || (bool ? @random.rand(-24..24) / 4.0 : @random.rand(-50.0..50.0).round(3))
    def number = bool ? int : float
    def word = edge(WORD_EDGES) || @random.rand(2**64)
    def bool = [true, false].sample(random:)

    # An element of an array of this dtype.
    def element(dtype)
      case dtype
      when :int64 then int
      when :int32 then int.clamp(-2**31, (2**31) - 1)
      when :uint8 then int & 255
      when :uint64 then word
      when :float64 then float
      when :bool then bool
      end
    end

    private

    attr_reader :random

    def edge(values) = (values.sample(random:) if @random.rand < @edge_rate)
  end
end
