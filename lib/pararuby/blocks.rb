# frozen_string_literal: true

module ParaRuby
  # Turns a block and its operands into a pending array.
  module Blocks
    LIBRARY = File.dirname(__FILE__)

    class << self
      # `name` marks a block of the library's own, whose errors then point at the user's call of that name.
      def map(block, operands, shape, with_index: false, dtype: nil, name: nil)
        closure = Reader.read(block)
        Native.map(closure.block, closure.captures, operands, shape, with_index, dtype, name && blame(name))
      end

      def tabulate(block, shape, dtype: nil, name: nil) = map(block, [], shape, with_index: true, dtype:, name:)

      private

      def blame(name)
        # Most calls are shallow, and a long backtrace is slow to make.
        call = outside_library(caller_locations(2, 8)) || outside_library(caller_locations(2))
        Site.id(call&.path || __FILE__, call&.lineno || 0, name)
      end

      def outside_library(calls)
        calls&.find { |call| !call.path&.start_with?("#{LIBRARY}/", "#{LIBRARY}.rb", "<internal:") }
      end
    end
  end
end
