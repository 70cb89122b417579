# frozen_string_literal: true

module ParaRuby
  # Questions that the first deciding element answers. Later elements are neither waited for nor able to raise.
  class NDArray
    # Whether any element is truthy, matches the pattern, or makes the block truthy. It stops at the first.
    def any?(*pattern, &block) = verdicts(pattern, block).__send__(:any_true?)

    # The opposite of {#any?}.
    def none?(...) = !any?(...)

    # Whether every element is truthy, matches the pattern, or makes the block truthy. It stops at the first that fails.
    def all?(*pattern, &block) = !verdicts(pattern, block).map { |verdict| verdict == false }.__send__(:any_true?)

    # The row-major position of the first element that equals the value, or for which the block is truthy.
    def find_index(*value, &block)
      Arguments.at_most_one(value)
      found = value.empty? ? map(dtype: :bool, &Arguments.block(block, :find_index)) : matches(self, value.first)
      found && Native.find(found, Settings.context)
    end

    private

    def any_true? = !Native.find(self, Settings.context).nil?

    def verdicts(patterns, block)
      Arguments.at_most_one(patterns)
      return map(dtype: :bool, &block || ->(x) { x }) if patterns.empty?

      pattern = patterns.first
      return verdicts([], pattern) if pattern.is_a?(Proc) || pattern.is_a?(Method)
      return matches(self, pattern) || map { false } if Dtypes.of(pattern)

      Blocks.map(->(x) { pattern === x }, [self], shape, dtype: :bool, name: :===) # rubocop:disable Style/CaseEquality
    end
  end
end
