# frozen_string_literal: true

require "set"

module ParaRuby
  # The block of any kind of reduce or scan, compiled for one array. It runs in order, unless the compiler has proved
  # that it may be regrouped or the caller has vouched for that. Arrays of states are in the compiler's own layout.
  class Fold
    # `operation` names what a regrouped fold of one number combines with, and is otherwise empty.
    attr_reader :block, :native, :operation

    # `init` has one member or none, and `name` is the method that the user called.
    def initialize(array, block, init, name:, check:)
      Arguments.value_or_block(init, nil, name)
      @array = array
      @block = Arguments.block(block, name)
      @init = init
      @name = name
      @check = check
      Reader.refuse_rows(@block, array, alone: false, positions: init.empty? ? [0, 1] : [1])
      closure = Reader.read(@block)
      @native = Native::Fold.new(closure.block, closure.captures, array.dtype, init, !check, name != :reduce)
      @regroups, @maps, @guarded, @loops, @operation, changes_members = @native.traits
      refuse_shared_arrays(init, Set.new.compare_by_identity) if changes_members
    end

    def regroups? = @regroups

    # A proved fold that faults is done again in order, since regrouping may have been the cause.
    def proved? = @regroups && @check

    # Whether regrouping it takes checks for NaN or for infinities.
    def guarded? = @guarded

    def loops? = @loops

    # As an array of one state.
    def init = @native.init

    # What a regrouped fold combines in place of the elements.
    def leaves(values) = @native.leaves([values])

    # The state that each element would give if it came first.
    def firsts(values)
      @init.empty? ? @native.start([values]) : @native.step([Broadcast.stretch(init, values.shape), values])
    end

    # The state after each stretch between restarts. With nil for those, the values are pairs of a key and an element.
    def in_order(values, states, restarts) = @native.reduce_in_order(values, states, restarts, Settings.context)

    # The block's value, or nil if an element raises.
    def unless_faulty
      yield
    rescue Site::Fault
      nil
    end

    # The array that the user gets for these states.
    def finish(states)
      how = @regroups ? "may be regrouped" : "runs in order"
      @native.finish([states]).dup.tap { _1.__send__(:derived)[:fold] = "The block of `#{@name}` #{how}." }
    end

    # The fold of the whole array.
    def value
      values = @array.flatten
      return @init.fetch(0) { values.first } if values.size + @init.size <= 1
      return value_of(regrouped(values)) if @regroups && !@check

      # A state may be nil or false, so it comes in an Array.
      found = unless_faulty { [value_of(regrouped(values))] } if @regroups
      found ? found.first : value_in_order(values)
    end

    # The state after each element, which at a head is that element of `firsts`. With nil for `heads`, only the first
    # element is one. The block gives some of the later heads, for threads and workers to start from.
    def scan(values, heads, firsts)
      all_heads = heads || Blocks.tabulate(->(i) { i < 1 }, [values.size])
      firsts = Native.where(all_heads, firsts)
      with_heads = Native.zip([values, all_heads, firsts]) if @check || !@regroups
      return @native.scan(nil, nil, with_heads, values.empty? ? [] : yield) unless @regroups

      @native.scan(@maps || !@init.empty? ? leaves_after(values, all_heads, firsts) : values, heads, with_heads, [])
    end

    private

    # A change to one would show in both places in Ruby, but the state has a copy for each.
    def refuse_shared_arrays(state, seen)
      return unless state.is_a?(Array)
      unless seen.add?(state)
        raise ArgumentError, "the init of #{@name} holds one Array twice, and the block changes it; " \
                             "make each its own, as `Array.new(n) { ... }` does"
      end

      state.each { |member| refuse_shared_arrays(member, seen) }
    end

    def value_of(states) = @native.value(states, Settings.context)

    def value_in_order(values)
      rest, first = after_first(values)
      value_of(in_order(rest, first, []))
    end

    # The elements that the block is called with, and the state before them.
    def after_first(values) = @init.empty? ? [values[1..], @native.start([values[0..0]])] : [values, init]

    def regrouped(values)
      return @native.reduce(values, Settings.context) if @init.empty? && !@maps

      rest, first = after_first(values)
      @native.combine([first, @native.reduce(leaves(rest), Settings.context)])
    end

    def leaves_after(values, heads, firsts)
      later = @maps ? Native.where(~heads, leaves(values)) : values
      # The elements come first, so that `firsts` finds them made.
      choose = ->(_element, head, first, leaf) { head ? first : leaf }
      Blocks.map(choose, [values, heads, firsts, later], values.shape, dtype: firsts.dtype)
    end
  end
end
