# frozen_string_literal: true

require_relative "dtypes"

module GraphFuzz
  # Random expressions over typed variables. `k` and `m` are captured Integers, and `m` is not zero.
  class Expressions
    # In a template, T is an expression of the type asked for, I an Integer, N a number, B a bool, and V a variable or
    # a constant of the type asked for.
    NUMBERS = ["(T + T)", "(T + T)", "(T - T)", "(V * V)", "[T, T].max", "[T, T].min", "(B ? T : T)", "(V.abs)"].freeze
    TEMPLATES = {
      int64: [*NUMBERS, "(T % m)", "(T % 7)", "(((V * V) + V) % m)", "(T ^ T)", "(T & T)", "(T | T)", "(T / 2)"],
      float64: [*NUMBERS, "(T + I)"],
      bool: ["(N < N)", "(N <= N)", "(N > N)", "(N >= N)", "(N == N)", "(N != N)", "I.odd?", "(T && T)", "(T || T)",
             "(T ^ T)", "(T == !V)"]
    }.freeze
    CONSTANTS = { int64: %w[0 1 2 k k], float64: %w[0.0 1.0 2.0 0.25], bool: %w[true false] }.freeze

    # A block parameter that takes such an element apart, and the type of each of its variables.
    def self.parameter(dtype, letter)
      variables = {}
      pattern = Dtypes.map(dtype) do |type|
        "#{letter}#{variables.size if dtype.is_a?(Array)}".tap { variables[_1] = Dtypes.yielded(type) }
      end
      [pattern.inspect.delete('"').tr("[]", "()"), variables]
    end

    def initialize(variables, random)
      @variables = variables
      @random = random
    end

    # An expression that has at least one of the variables.
    def of(dtype, depth = 2)
      return "[#{dtype.map { of(_1, depth) }.join(", ")}]" if dtype.is_a?(Array)

      loop do
        source = expression(dtype, @random.rand(1..depth))
        return source if @variables.keys.intersect?(source.scan(/\w+/))
      end
    end

    private

    def expression(type, depth)
      return leaf(type) if depth.zero?

      number = pick(@variables.values - [:bool]) || :int64
      pick(TEMPLATES.fetch(type)).gsub(/[TINBV]/) do |hole|
        next leaf(type) if hole == "V"

        expression({ "T" => type, "I" => :int64, "N" => number, "B" => :bool }.fetch(hole), @random.rand(depth))
      end
    end

    def leaf(type)
      return pick(CONSTANTS.fetch(type)) if type != :bool && @random.rand(4).zero?

      pick(@variables.select { _2 == type }.keys) || converted(*pick(@variables.to_a), type)
    end

    def converted(name, own, type)
      truth = own == :bool ? name : "(#{name} > k)"
      type == :bool ? truth : "(#{truth} ? #{CONSTANTS.fetch(type)[1]} : #{CONSTANTS.fetch(type)[0]})"
    end

    def pick(options) = options.sample(random: @random)
  end
end
