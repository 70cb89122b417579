# frozen_string_literal: true

module ParaRuby
  # Turns a block and its operands into a pending array.
  module Blocks
    class << self
      # `name` marks a block of the library's own, whose errors then point at the user's call of that name.
      # With no shape, the result has that of the first operand, even if its length is still symbolic.
      # `raises` is the class and the message for its `raise`, or for a result that does not fit the dtype.
      def map(block, operands, shape = nil, with_index: false, dtype: nil, name: nil, raises: nil)
        Reader.refuse_rows(block, operands.fetch(0), alone: !with_index) if operands.size == 1
        closure = Reader.read(block)
        site = name && Site.of_caller(name, raises)
        Native.map(closure.block, closure.captures, operands, shape, with_index, dtype, site)
      end

      # The same elements, of which any that fails the test raises.
      def check(array, name, raises, &test)
        map(->(x) { test.call(x) ? x : raise }, [array], array.shape, name:, raises:)
      end

      def tabulate(block, shape, dtype: nil, name: nil) = map(block, [], shape, with_index: true, dtype:, name:)
    end
  end
end
