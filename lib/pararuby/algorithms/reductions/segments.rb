# frozen_string_literal: true

module ParaRuby
  # An array cut into segments by offsets. One lane folds each segment. If the fold may be regrouped, long ones are
  # first cut into pieces, whose results are the elements of the next level.
  class Segments
    LONGEST = 128
    # Where segments lie is estimated for this many at a time, so that a task needs only part of the array.
    PERIOD = 256
    # So few long segments would leave most lanes idle, so each gets a thread.
    FEW = 4096

    class << self
      # The segments, if the offsets cut the array into some. `name` is the method that the user called. With a `width`
      # the offsets count rows of that many elements.
      # An iteration uses the same offsets at every step, so they remember what was worked out.
      def of(offsets, array, name, width = 1)
        raise ShapeError, "#{name} needs an array of one dimension, not shape #{array.shape}" unless array.ndim == 1

        offsets = Gather.index(offsets)
        check_form(offsets, name)
        size = array.size / width
        offsets.__send__(:derived)[[:segments, size]] ||= new(offsets.dup, size).tap { _1.check(name) }
      end

      private

      def check_form(offsets, name)
        dtype = offsets.dtype if offsets.is_a?(NDArray)
        unless dtype && Dtypes.integer?(dtype)
          raise TypeError, "the offsets of #{name} are an array of integers, not #{dtype&.inspect || offsets.class}"
        end
        return if offsets.ndim == 1 && !offsets.empty?

        raise ShapeError, "#{name} needs n + 1 offsets for n segments, not shape #{offsets.shape}"
      end
    end

    attr_reader :offsets, :count

    def initialize(offsets, size)
      @offsets = offsets
      @size = size
      @count = offsets.size - 1
      @step = size * PERIOD / [@count, PERIOD].max
    end

    def check(name)
      first, last = @offsets.first, @offsets.last
      unless first.zero? && last == @size
        raise ArgumentError, "the offsets of #{name} must go from 0 to the array's size, #{@size}, " \
                             "not from #{first} to #{last}"
      end
      return unless survey.fetch(0).negative?

      index = (starts > ends).find_index(true) || 0
      raise ArgumentError, "the offsets of #{name} must ascend, but #{@offsets[index]} at index #{index} " \
                           "comes before #{@offsets[index + 1]}"
    end

    # The state of a fold after each segment, and for each column, from its element of `inits`. One serves for all.
    # Where an element raises, the lanes find out which segments that spoils.
    def reduce(values, fold, inits, width = 1)
      states = reduce_long(values, fold, inits, width) if survey.fetch(1) > LONGEST
      states ||
        Native.reduce_segments(values, width, [level], Broadcast.stretch(inits, [@count * width]), fold.native, false)
    end

    # The offsets of each level from the lowest up, and where its segments lie: see axis_reduction.h.
    def levels
      @levels ||= survey.fetch(1) <= LONGEST ? [level] : split
    end

    protected

    def level
      _, _, low, high = survey
      [@offsets, [PERIOD, @step, low, [high, low + 1].max]]
    end

    private

    # Gives nil where one lane for each segment has to do.
    def reduce_long(values, fold, inits, width)
      if fold.regroups?
        inits = Broadcast.stretch(inits, [@count * width])
        states = Native.reduce_segments(fold.leaves(values), width, levels, inits, fold.native, true)
        fold.proved? ? fold.unless_faulty { states.compute } : states
      elsif @count <= FEW && inits.size == 1 && width == 1
        fold.unless_faulty { reduce_on_threads(values, fold, inits) }
      end
    end

    def reduce_on_threads(values, fold, init)
      bounds = @offsets.to_a
      filled = bounds.uniq
      states = fold.in_order(values, init, filled[1...-1] || [])
      places = filled.each_with_index.to_h
      picks = Array.new(@count) { |k| places.fetch(bounds[k] == bounds[k + 1] ? @size : bounds[k]) }
      Constructors.concat([states, init], 0)[picks]
    end

    def starts = @offsets[0...-1]

    def ends = @offsets[1..]

    # The shortest and the longest length, and how far segments stray to each side from an even spread.
    def survey
      return [0, 0, 0, 0] if @count.zero?

      @survey ||= measures.reduce(check: false) do |a, b|
        [[a[0], b[0]].min, [a[1], b[1]].max, [a[2], b[2]].min, [a[3], b[3]].max]
      end
    end

    def measures
      size, step = @size, @step
      measure = lambda do |first, past, index|
        next [-1, 0, 0, 0] if first.negative? || past < first || past > size

        even = index / PERIOD * step
        [past - first, past - first, first - even, past - even]
      end
      Blocks.map(measure, [starts, ends], [@count], with_index: true)
    end

    def split
      pieces = Blocks.map(->(first, past) { (past - first + LONGEST - 1) / LONGEST }, [starts, ends], [@count])
      upper = Constructors.concat([Constructors.constant([1], 0, :int64), pieces.cumsum], 0).compute
      [Segments.new(cuts(upper), @size).level, *Segments.new(upper, upper.last).levels]
    end

    # The offsets of the pieces, where `upper` has the number of each segment's first.
    def cuts(upper)
      offsets, count = @offsets, @count
      cut = lambda do |piece|
        segment = Sorted.first_false(1, count) { |later| upper[later] <= piece } - 1
        offsets[segment] + (piece - upper[segment]) * LONGEST
      end
      Blocks.tabulate(cut, [upper.last + 1]).compute
    end
  end
end
