# frozen_string_literal: true

module ParaRuby
  # Questions that the first deciding element answers. Later elements are neither waited for nor able to raise.
  class NDArray
    # Whether any element is truthy, matches the pattern, or makes the block truthy. It stops at the first.
    # @example
    #   ParaRuby.array([1, 2, 3]).any?(&:even?) # => true
    def any?(*pattern, axis: nil, &block)
      found = verdicts(pattern, block, :any?)
      axis ? found.sum(axis:) > 0 : any_true?(found)
    end

    # The opposite of {#any?}.
    # @example
    #   ParaRuby.array([1, 2, 3]).none?(4..9) # => true
    def none?(*pattern, axis: nil, &block) = none_true?(verdicts(pattern, block, :none?), axis)

    # Whether every element is truthy, matches the pattern, or makes the block truthy. It stops at the first that fails.
    # @example
    #   ParaRuby.array([1, 2, 3]).all?(&:odd?) # => false
    def all?(*pattern, axis: nil, &block)
      none_true?(verdicts(pattern, block, :all?).map { |verdict| verdict == false }, axis)
    end

    # The row-major position of the first element that equals the value, or for which the block is truthy.
    # @example
    #   ParaRuby.array([1, 2, 3]).find_index { |x| x > 1 } # => 1
    def find_index(*value, &block)
      Arguments.value_or_block(value, block, :find_index)
      found = value.empty? ? map(dtype: :bool, &Arguments.block(block, :find_index)) : matches(self, value.first)
      found && Native.find(found, Settings.context)
    end

    private

    def any_true?(found) = Symbolic.any_true?(found).then { _1.nil? ? !Native.find(found, Settings.context).nil? : _1 }

    def none_true?(found, axis) = axis ? found.sum(axis:) < 1 : !any_true?(found)

    def verdicts(patterns, block, name)
      Arguments.value_or_block(patterns, block, name)
      return map(dtype: :bool, &block || ->(x) { x }) if patterns.empty?

      pattern = patterns.first
      return verdicts([], pattern, name) if pattern.is_a?(Proc) || pattern.is_a?(Method)
      return matches(self, pattern) || map { false } if Dtypes.of(pattern)

      Blocks.map(->(x) { pattern === x }, [self], dtype: :bool, name: :===) # rubocop:disable Style/CaseEquality
    end
  end
end
