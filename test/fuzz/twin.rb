# frozen_string_literal: true

module Fuzz
  # A program's twin is the same source with calls to this module and to Promised put in. Running it
  # shows which of the documented differences from Ruby one element really meets.
  module Twin
    INT64 = ((-2**63)...(2**63))
    # Ruby would go on, but a loop of squarings would not end in our lifetime.
    MOST_BITS = 10_000

    # errors     what ParaRuby may raise, as class => reason. It may also go on as Ruby does, which it
    #            can when the value is never used.
    # departure  why the twin's answer is not Ruby's, if it is not
    Notes = Struct.new(:errors, :departure)

    class << self
      # Gives the notes taken while the block ran, and whether it ran to its end.
      def observe
        @notes = Notes.new({})
        finished = catch(:too_large) do
          yield
          true
        end
        [@notes, finished]
      end

      def watch(value)
        case value
        when Integer then watch_integer(value)
        when Array then value.each { watch(_1) }
        when Complex then allow(StandardError, :not_real)
        when Rational
          allow(StandardError, :not_real)
          limit(value.numerator * value.denominator)
        end
        value
      end

      def allow(error, reason) = @notes.errors[error] ||= reason
      def depart(reason) = @notes.departure ||= reason

      private

      def watch_integer(value)
        return if INT64.cover?(value)

        allow(RangeError, :overflow)
        limit(value)
      end

      def limit(value) = (throw :too_large if value.bit_length > MOST_BITS)
    end
  end

  # Stands for the receiver of a call that ParaRuby documents as different, and does as documented.
  class Promised
    def initialize(receiver)
      @receiver = receiver
    end

    def min = nan_among(@receiver) || @receiver.min
    def max = nan_among(@receiver) || @receiver.max

    # Only the total of the Integers has to fit.
    def sum(*initial)
      partial = initial.first || 0
      @receiver.sum(*initial) do |element|
        term = block_given? ? yield(element) : element
        Twin.watch(partial) if term.is_a?(Float)
        partial += term
        term
      end
    end

    def reduce(*initial, operator)
      @receiver.reduce(*initial) { |left, right| Twin.watch(left.public_send(operator, right)) }
    end

    def [](index) = read(index, @receiver.size) { @receiver[index] }
    def getbyte(index) = read(index, @receiver.bytesize) { @receiver.getbyte(index) }

    def []=(index, value)
      unless index.is_a?(Numeric) && outside?(index, @receiver.size)
        @receiver[index] = value
        return
      end

      Twin.depart(:index)
      raise IndexError
    end

    private

    def nan?(value) = value.is_a?(Float) && value.nan?
    def outside?(index, size) = !(-size...size).cover?(index)

    def nan_among(values)
      return unless values.any? { nan?(_1) }

      Twin.depart(:nan)
      Float::NAN
    end

    def read(index, size)
      Twin.allow(IndexError, :index) if index.is_a?(Numeric) && outside?(index, size)
      yield
    end
  end
end
