# frozen_string_literal: true

require_relative "node"
require_relative "values"

module Fuzz
  # A block, what it needs around it, and the elements to run it on.
  #
  # definitions  source of each capture, by name
  # tree         the helpers, and last an expression whose value is the block
  # dtypes       one for each column of the input
  # rows         the input, each an Array with a value for each column
  # result       the type that the block yields, or an Array of them for a tuple
  Program = Struct.new(:definitions, :tree, :dtypes, :rows, :result, keyword_init: true) do
    def with(**changes) = self.class.new(**to_h, **changes)

    def source(twin: false)
      code = tree.source(twin:).gsub(/^ *\n/, "")
      [*definitions.filter_map { |name, text| text if code.match?(/#{name}\b/) }, code].join("\n")
    end

    def element(row) = dtypes.one? ? row.first : row
    def map_options = result == :word ? { dtype: :uint64 } : {}

    # A script that shows both answers.
    def to_s
      options = map_options.map { |key, value| "#{key}: #{value.inspect}, " }.join
      <<~RUBY
        #{source}
        input = #{Values.literal(rows.map { element(_1) })}
        p ParaRuby.array(input, dtype: #{element(dtypes).inspect}).map(#{options}&block).to_a
        p input.map(&block)
      RUBY
    end
  end
end
