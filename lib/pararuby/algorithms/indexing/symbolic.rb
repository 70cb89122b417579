# frozen_string_literal: true

module ParaRuby
  # Answers about a selection whose length is still symbolic. They come from its [kept, element] pairs, in one pass and
  # no memory. Each is nil if the length is known or an element fails, and the caller then goes the usual way, which
  # raises the right error or none.
  module Symbolic
    class << self
      def size(array) = from_pairs(array) { |pairs| Native.member(pairs, 0).sum }

      # Of Integers or bools. The last digit of a float sum can depend on the positions.
      def sum(array)
        nothing = array.dtype == :bool ? false : 0
        from_pairs(array) { |pairs| exact_sum(pairs.map(dtype: array.dtype) { |kept, x| kept ? x : nothing }) }
      end

      def extreme(array, name)
        return if Dtypes.columns(array.dtype).include?(:bool)

        best = name == :max ? 1 : -1
        rank, value = from_pairs(array) do |pairs|
          pairs.map(dtype: [:int64, array.dtype]) { |kept, x| [kept ? best : 0, x] }.public_send(name)
        end
        value if rank == best
      end

      def any_true?(bools) = from_pairs(bools, whole: false) { |pairs| Native.member(pairs, 1).any? }

      def first(array, count)
        from_pairs(array, whole: false) do |pairs|
          found, failed = Native.leading(pairs, [count, Arguments::SIGNED.end].min.to_i, Settings.context)
          found.first(count) if found.size >= count || !failed
        end
      end

      # Yields the elements as far as it can. It gives how many those were, or nil if they were all.
      def each(array, &)
        done = 0
        while (pairs = Native.pairs(array, false))
          wanted = 4 * (done + 256)
          found, failed = Native.leading(pairs, wanted, Settings.context)
          found[done..].each(&)
          done = found.size
          return (done if failed) if failed || done < wanted
        end
        done
      end

      # What the block makes from the keys, which it looks at now. If one of them fails, the result is a selection from
      # the values, which raises that error when its length is needed.
      def unless_failing(keys, values)
        yield
      rescue Site::Fault
        Native.select(keys.map { false }, values)
      end

      private

      def exact_sum(terms) = terms.empty? ? 0 : Native.sum(terms, Settings.context)

      def from_pairs(array, whole: true, &block)
        Native.pairs(array, whole)&.then(&block)
      rescue Site::Fault
        nil
      end
    end
  end
end
