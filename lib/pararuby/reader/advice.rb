# frozen_string_literal: true

module ParaRuby
  module Reader
    # What to tell the user about each construct that a block cannot contain.
    module Advice
      ASSIGNMENT = "a block runs on many elements at once, so yield the value and use `sum`, `count` or `reduce`"
      STRINGS = "building a String is not supported; `raise` takes a literal message"
      ROWS = "an array of several dimensions yields single numbers, and not rows that this block could take apart; " \
             "make tuples with `m[0.., 0].zip(m[0.., 1])` or `ParaRuby.array(rows, dtype: [:float64, :float64])`, " \
             "or go by index with `ParaRuby.tabulate(m.shape[0]) { |i| m[i, 0] }`"

      CONSTRUCTS = {
        %i[setinstancevariable] => "assigning to an instance variable is not supported: #{ASSIGNMENT}",
        %i[setglobal setclassvariable setconstant] =>
          "assigning to a global, a class variable or a constant is not supported: #{ASSIGNMENT}",
        %i[getglobal getclassvariable getspecial setspecial] =>
          "global variables, class variables and flip-flops are not supported; copy the value to a local first",
        %i[concatstrings anytostring objtostring intern] => STRINGS,
        %i[toregexp once opt_regexpmatch2] => "regular expressions are not supported; match before the block",
        %i[newhash duphash opt_hash_freeze splatkw newarraykwsplat pushtoarraykwsplat] =>
          "building a Hash is not supported; use a tuple such as [a, b], or build the Hash before the block",
        %i[defined definedivar] => "`defined?` and `||=` on outer state are not supported; decide before the block",
        %i[checkmatch checktype] =>
          "pattern matching and `when *list` are not supported; use `case`/`when` with the values written out",
        %i[defineclass definemethod definesmethod] => "definitions are not supported; move this out of the block",
        %i[invokesuper invokesuperforward] => "`super` is not supported; call the method by a name of its own",
        %i[sendforward setblockparam] => "forwarding with `...` is not supported; name the arguments"
      }.flat_map { |names, advice| names.product([advice]) }.to_h.freeze

      METHODS = {
        %i[puts print p pp printf putc warn gets write open] =>
          "a block cannot do I/O; yield the value and print the array",
        %i[rand srand] => "use ParaRuby::RNG, as in `rng.uniform(i)`, which gives the same numbers on every device",
        %i[new allocate dup clone] => "a block cannot allocate objects; use a tuple, or Array.new(size, value)",
        %i[[]= << push store] => ASSIGNMENT
      }.flat_map { |names, advice| names.product([advice]) }.to_h.freeze

      def self.for_instruction(name)
        CONSTRUCTS.fetch(name) do
          "Ruby #{RUBY_VERSION} compiled this line to `#{name}`, which ParaRuby does not know; write it more plainly"
        end
      end

      def self.for_method(owner, name)
        advice = METHODS.fetch(name) do
          name.end_with?("=") ? ASSIGNMENT : "call it before the block, or write it as a method of your own"
        end
        "`#{name}` (from #{owner}) is not supported in a block: #{advice}"
      end
    end
  end
end
