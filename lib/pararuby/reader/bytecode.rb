# frozen_string_literal: true

module ParaRuby
  module Reader
    # All that is known about the instructions of Ruby 3.1 to 4.1. It rewrites them as a small set
    # that is the same for every version, and that Frame has one method for each of.
    module Bytecode
      # One of the small set.
      Instruction = Struct.new(:name, :operands, :line)

      # What a call instruction says. `block` is a block's bytecode, or :argument for `&value`.
      class Call
        SPLAT = 1
        BLOCK_ARGUMENT = 2
        TO_SELF = 4

        attr_reader :name, :count, :keywords, :block

        def initialize(data, block = nil)
          @name = data[:mid]
          @keywords = data[:kw_arg] || []
          @count = data[:orig_argc] + @keywords.size
          @flags = data[:flag]
          @block = @flags.anybits?(BLOCK_ARGUMENT) ? :argument : block
        end

        def splat? = @flags.anybits?(SPLAT)

        # Whether it may call a private method.
        def to_self? = @flags.anybits?(TO_SELF)
      end

      # The methods that `opt_newarray_send` numbers, from Ruby 3.4.
      ARRAY_METHODS = { 1 => :max, 2 => :min, 3 => :hash, 4 => :pack, 5 => :pack, 6 => :include? }.freeze
      STRINGS = %i[putstring putchilledstring dupstring dupchilledstring opt_str_freeze opt_str_uminus].freeze
      THROWS = { 1 => :return, 2 => :break }.freeze

      class << self
        # The instructions of `body`, where a label is an instruction too.
        def normalize(body, first_line)
          line = first_line
          body.flat_map do |entry|
            line = entry if entry.is_a?(Integer)
            rewrite(entry).map { |name, *operands| Instruction.new(name, operands, line) }
          end
        end

        # The names of the outer variables that `iseq` and its inner blocks use, by slot and by
        # level above `iseq`. Only the disassembly has them.
        def outer_names(iseq, depth = 0, names = {})
          listing = iseq.disasm.b.split(/^== disasm/, 3).fetch(1)
          listed = listing.scan(/^\d{4,} [gs]et(?:local|blockparam)\w* +([^@\s]*)/).flatten
          accesses = iseq.to_a.last.grep(Array).filter_map { |name, *rest| local_access(name, *rest) }
          accesses.zip(listed) do |(_, slot, level), name|
            names[[slot, level - depth]] = name.force_encoding(Encoding::UTF_8).scrub.to_sym if level > depth
          end
          iseq.each_child { |child| outer_names(child, depth + 1, names) }
          names
        end

        private

        def rewrite(entry)
          return entry.start_with?("label_") ? [[:label, entry]] : [] if entry.is_a?(Symbol)
          return [] unless entry.is_a?(Array)

          name, rest = entry.fetch(0), entry.drop(1)
          access = local_access(name, *rest)
          return [access] if access

          literal(name, *rest) || shuffle(name, *rest) || control(name, *rest) || array(name, *rest) ||
            lookup(name, *rest) || call(name, *rest)
        end

        def local_access(name, slot = nil, level = nil, *)
          match = /\A([gs]et)(?:local|blockparam(?:proxy)?)(?:_WC_(\d))?\z/.match(name)
          [:"#{match[1]}_local", slot, level || match[2].to_i] if match && name != :setblockparam
        end

        def literal(name, value = nil, *)
          case name
          when :putnil, :opt_getinlinecache then [[:literal, nil]]
          when :putobject_INT2FIX_0_ then [[:literal, 0]]
          when :putobject_INT2FIX_1_ then [[:literal, 1]]
          when :putobject, :duparray, :opt_ary_freeze, *STRINGS then [[:literal, value]]
          when :putspecialobject then [[:literal, Kernel]] # which has `lambda`, its one use in a block
          end
        end

        # Takes some values off the stack, and puts back those at the given positions.
        def shuffle(name, count = nil, *)
          case name
          when :nop, :opt_setinlinecache then []
          when :pop, :opt_case_dispatch then [[:shuffle, 1, []]] # the `===` tests follow it anyway
          when :adjuststack then [[:shuffle, count, []]]
          when :dup then [[:shuffle, 1, [0, 0]]]
          when :dupn then [[:shuffle, count, [*0...count] * 2]]
          when :swap then [[:shuffle, 2, [1, 0]]]
          when :opt_reverse then [[:shuffle, count, [*0...count].reverse]]
          when :topn then [[:shuffle, count + 1, [*0..count, 0]]]
          when :setn then [[:shuffle, count + 1, [count, *1..count]]]
          end
        end

        def control(name, *operands)
          case name
          when :jump, :opt_new then [[:jump, operands.last]] # to the plain call of `new`
          when :branchif, :branchunless, :branchnil then [[:branch, operands.first, name]]
          when :leave then [%i[leave next]]
          when :throw then [[:leave, THROWS[operands.first]]]
          when :checkkeyword then [[:keyword_given, operands.last]]
          end
        end

        def array(name, first = nil, second = nil, *)
          case name
          when :newarray then [[:tuple, first]]
          when :newrange then [[:range, first == 1]]
          when :expandarray then [[:unpack, first, second.anybits?(1), second.anybits?(2)]]
          when :splatarray then [[:splat, 1]]
          when :concatarray, :concattoarray then [[:splat, 2]]
          when :pushtoarray then [[:tuple, first], [:splat, 2]]
          when :opt_newarray_max, :opt_newarray_min then array_call(first, name.end_with?("max") ? :max : :min)
          when :opt_newarray_send then array_call(first, ARRAY_METHODS.fetch(second, second))
          when :opt_duparray_send then [[:literal, first], *shuffle(:swap), plain_call(second, 1)]
          end
        end

        def array_call(count, method)
          return [[:tuple, count], plain_call(method, 0)] unless method == :include?

          last = count - 1
          [[:shuffle, count, [last, *0...last]], [:tuple, last], *shuffle(:swap), plain_call(method, 1)]
        end

        # A constant is looked up in the module on the stack, or lexically if that is nil.
        def lookup(name, key = nil, *)
          case name
          when :putself then [[:receiver]]
          when :getinstancevariable then [[:instance_variable, key]]
          when :getconstant then [*shuffle(:pop), [:constant, key]]
          when :opt_getconstant_path
            [[:literal, key.first.empty? ? Object : nil], *key.reject(&:empty?).map { |part| [:constant, part] }]
          end
        end

        def call(name, *operands)
          data = operands.reverse.find { |operand| operand.is_a?(Hash) && operand.key?(:mid) }
          return [[:unsupported, name]] if data.nil? || Advice::CONSTRUCTS.key?(name)

          case name
          when :invokeblock then [[:yield_to_block, Call.new(data)]]
          when :opt_aref_with, :opt_aset_with then [[:literal, operands.first], [:call, Call.new(data)]]
          else [[:call, Call.new(data, name == :send ? operands.last : nil)]]
          end
        end

        def plain_call(name, count) = [:call, Call.new({ mid: name, flag: 0, orig_argc: count })]
      end
    end
  end
end
