# frozen_string_literal: true

require "timeout"

module ParaRuby
  # The work behind an array whose shape, or whose way of being made, depends on data. Native code asks for it when
  # it first needs more of that array than its dtype.
  class Deferred
    # Each link of a chain of these takes stack when it is worked out.
    LONGEST_CHAIN = 16
    # There is no telling how much of this goes into compiling.
    PATIENCE = 1.0

    # What such an array does differently until it is settled.
    module Unsettled
      # These give an array and take no block, so they can wait too.
      POSTPONED = %i[+ - * / % ** & | ^ < <= > >= eq ne -@ ~ abs cast zip flatten reverse cumsum diff sort argsort
                     uniq merge_sorted].freeze

      POSTPONED.each do |name|
        define_method(name) do |*arguments, **options, &block|
          # @type self: Unsettled
          (deferred&.postpone(name, arguments, options) unless block) || super(*arguments, **options, &block)
        end
      end

      def shape = @waiting.first&.shape&.dup || super

      def size = @waiting.first&.shape&.inject(1, :*) || super
      def length = size

      def dup = deferred&.array || super

      def free = super.tap { @waiting.clear }

      def inspect
        return super if deferred.nil? || deferred&.finishes_soon?

        unsettled("pending")
      rescue StandardError, Site::Fault => e
        unsettled(Inspection.failure(e))
      end
      alias to_s inspect

      Strict.enforce(self)

      private

      def unsettled(state)
        "#<#{self.class} #{"shape=#{shape} " if @waiting.first&.shape}dtype=#{dtype.inspect} #{state}>"
      end

      def deferred = @waiting.first&.tap(&:share)

      def settle
        return unless (work = @waiting.first)

        Native.settle(self, work.result)
        Sorted.vouch(self) if Sorted.known?(work.result)
        @waiting.clear
        work.hand_over
      end
    end

    # A lazy array of what the block gives. The block must hold its own `dup` of any array that the user could free.
    def self.array(dtype, shape = nil, &) = new(dtype, 1, shape, &).array

    # Nil if it depends on data.
    def self.known_shape(array)
      waiting = array.instance_variable_get(:@waiting)&.first
      waiting ? waiting.shape : array.shape
    end

    attr_reader :dtype, :shape

    def initialize(dtype, links, shape = nil, &work)
      @dtype = dtype
      @shape = shape&.dup&.freeze
      @call = Site.users_call
      @links = links
      @work = work
      @shared = false
    end

    # A new handle. Each can be freed alone, so none is the result itself.
    def array
      return result.dup if @links > LONGEST_CHAIN

      # The list can be emptied even when the array is frozen.
      Native.unsettled(@dtype).extend(behaviour).tap { |array| array.instance_variable_set(:@waiting, [self]) }
    end

    def result
      work = @work
      @result = Site.on_behalf_of(@call, &work) if work
      @work = nil
      @result
    end

    # Notes that more than its first array may come to need the result.
    def share
      @shared = true
    end

    # Lets go of the result if it can, so that `free` on that array frees the memory at once.
    def hand_over = (@result.free unless @shared)

    def finishes_soon?
      Aside.call { Timeout.timeout(PATIENCE) { result } }
      true
    rescue Timeout::Error
      false
    end

    # The lazy result of a method. Trying it on stand-ins gives its dtype, and any error that needs no data. Nil
    # unless the arguments are of a kind that can wait.
    def postpone(name, arguments, options)
      return if arguments.any?(Array) || options.any?

      arguments = arguments.map { |argument| argument.is_a?(NDArray) ? argument.dup : argument }
      shaped = @shape && arguments.grep(NDArray).all? { |argument| Deferred.known_shape(argument) }
      stand_ins = arguments.map { |argument| argument.is_a?(NDArray) ? stand_in(argument, shaped) : argument }
      trial = stand_in(self, shaped).public_send(name, *stand_ins)
      shape = Deferred.known_shape(trial) if shaped
      Deferred.new(trial.dtype, @links + 1, shape) { result.public_send(name, *arguments) }.array
    end

    private

    def behaviour = Unsettled

    def stand_in(array, shaped) = shaped ? ParaRuby.zeros(array.shape, dtype: array.dtype) : empty(array.dtype)

    def empty(dtype) = Native.from_binary("", dtype, [0])
  end
end
