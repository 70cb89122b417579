# frozen_string_literal: true

module ParaRuby
  # A selection that has not been made yet, as an array of [kept, element] pairs. Further maps and selections fuse into
  # the pairs, and what does not depend on the elements' positions is answered from them, in one pass and no memory.
  #
  # A fused pass computes elements that may never be needed, and knows only their indices before the selection. So when
  # one fails, the answer is worked out again step by step, which raises the right error or none.
  class Filter < Deferred
    # What such an array does differently until it is settled.
    module Unsettled
      include Deferred::Unsettled

      def map(dtype: nil, &block) = (deferred&.map(block, dtype) if block) || super

      def select(&block) = (deferred&.select(block) if block) || super
      alias filter select

      def reject(&block) = (deferred&.select(block, wanted: false) if block) || super

      def size = deferred&.size || super

      def ndim = 1

      def empty? = deferred ? first(1).empty? : super

      def sum(*arguments, **options, &block)
        (deferred&.sum if arguments.empty? && options.empty? && !block) || super
      end

      %i[min max].each do |name|
        define_method(name) do |*arguments, **options, &block|
          # @type self: Unsettled
          fused = deferred&.extreme(name) if arguments.empty? && options.empty? && !block
          fused || super(*arguments, **options, &block)
        end
      end

      def first(count = nil)
        return super unless (filter = deferred) && (count.nil? || (count.is_a?(Integer) && !count.negative?))

        count ? Deferred.array(dtype) { filter.first(count) } : filter.first(1).first
      end

      def each(&block)
        return super unless block && (filter = deferred)

        filter.each(&block)
        self
      end

      Strict.enforce(self)

      private

      def any_true? = deferred&.any_true?.then { |answer| answer.nil? ? super : answer }
    end

    # The lazy array of the values that are kept. `stepwise` gives it in another way, for when one of them fails.
    def self.of(kept, values, &stepwise) = new(Native.zip([kept, values]), 1, stepwise).array

    def initialize(pairs, links, stepwise)
      @pairs = pairs
      @stepwise = stepwise
      super(pairs.dtype.fetch(1), links) { make }
    end

    def result
      super.tap { @pairs = @stepwise = nil }
    end

    def finishes_soon?
      pairs = @pairs
      selected, = pairs && fused { Native.select(pairs, nil, Inspection::PATIENCE, Settings.context) || (return false) }
      @work = -> { selected } if selected
      result
      true
    end

    # These give nil once the selection has been made, and when the answer needs it to be.

    def map(block, dtype)
      with_pairs do |pairs|
        step = Blocks::Snapshot.new(block)
        mapped = step.map(empty(@dtype), dtype).dtype
        nothing = Constructors.constant([1], 0, mapped)
        next_pairs = pairs.map(dtype: dtype && [:bool, mapped]) { |kept, x| [kept, kept ? block.call(x) : nothing[0]] }
        Filter.new(next_pairs, @links + 1, -> { step.map(result, dtype) }).array
      end
    end

    def select(block, wanted: true)
      with_pairs do |pairs|
        step = Blocks::Snapshot.new(block)
        step.map(empty(@dtype), :bool)
        next_pairs = pairs.map(dtype: pairs.dtype) { |kept, x| [kept && !block.call(x) != wanted, x] }
        Filter.new(next_pairs, @links + 1, -> { Filter.of(step.map(result, :bool).eq(wanted), result) }).array
      end
    end

    def size = @size ||= with_pairs { |pairs| fused { Native.member(pairs, 0).sum } }

    # The last digit of a float sum can depend on the positions.
    def sum
      return if @dtype.is_a?(Array) || Dtypes.float?(@dtype)

      nothing = @dtype == :bool ? false : 0
      with_pairs { |pairs| fused { pairs.map(dtype: @dtype) { |kept, x| kept ? x : nothing }.sum } }
    end

    def extreme(name)
      return if Dtypes.columns(@dtype).include?(:bool)

      best = name == :max ? 1 : -1
      rank, value = with_pairs do |pairs|
        fused { pairs.map(dtype: [:int64, @dtype]) { |kept, x| [kept ? best : 0, x] }.public_send(name) }
      end
      value if rank == best
    end

    def any_true? = with_pairs { |pairs| fused { pairs.any? { |kept, x| kept && x } } }

    def first(count)
      selected, error = search(count)
      return selected.first(count) if selected && (selected.size >= count || !error)

      result.first(count)
    end

    # An element's error is raised when its turn comes.
    def each(&)
      done = 0
      loop do
        wanted = 4 * (done + 256)
        selected, error = search(wanted)
        selected[done..].each(&) if selected
        done = selected.size if selected
        return result[done..].each(&) if error || !selected
        return if done < wanted
      end
    end

    private

    def behaviour = Unsettled

    def with_pairs(&) = @pairs&.then(&)

    def search(enough)
      with_pairs { |pairs| Native.select(pairs, enough.clamp(..Arguments::SIGNED.end), nil, Settings.context) }
    end

    def make
      stepwise = @stepwise
      selected, = with_pairs { |pairs| fused { Native.select(pairs, nil, nil, Settings.context) } }
      selected || stepwise&.call || @result
    end

    # Nil if an element fails and there is a slower way to the answer.
    def fused
      yield
    rescue Site::Fault
      raise unless @stepwise
    end
  end
end
