# frozen_string_literal: true

module ParaRuby
  module Reader
    # Matches one call's arguments to the parameters of the code it calls. Optional and keyword
    # parameters are settled here, which leaves the compiler a plain list with at most one splat.
    class Parameters
      # `arguments` is nil for a block that an iterator will call.
      def initialize(code, arguments, strict)
        @code = code
        @declared = code.parameters
        @arguments = arguments
        @strict = strict
        @optional_labels = @declared[:opt] || [:start]
        @optional = optional_count
        check_keywords
      end

      # Where the code starts, past the defaults that this call does not need.
      def entry = @optional_labels.fetch(@optional)

      # The locals that take the arguments, in order.
      def targets
        rest = @declared[:rest_start]
        post = Array.new(@declared[:post_num] || 0) { |position| @declared[:post_start] + position }
        [*0...lead, *rest, *post, *given_keywords.map { |name| local_of(name) }]
      end

      def pattern
        { lead: splat? ? lead : targets.size, splat: splat?, strict: @strict, spreads: !@strict && spreads? }
      end

      # What is known of each local that surely takes one certain argument.
      def known
        given = @arguments
        return {} unless given

        positional = given.positional.first(given.splat? ? given.positional.size - 1 : given.positional.size)
        pairs = positional.first(lead).each_with_index.map { |operand, local| [local, operand.known] }
        pairs += given_keywords.map { |name| [local_of(name), given.keyword(name)&.known] }
        pairs.to_h
      end

      def block_local = @declared[:block_start]

      # The literal defaults that this call needs, by local.
      def defaults
        missing = optional_keywords.select { |name, *value| !value.empty? && !given_keywords.include?(name) }
        missing.to_h.transform_keys { |name| local_of(name) }
      end

      def keyword_given?(position) = given_keywords.include?(optional_keywords.fetch(position).first)

      private

      def lead = (@declared[:lead_num] || 0) + @optional

      def splat? = @declared.key?(:rest_start)

      def spreads?
        return false if @declared[:ambiguous_param0]

        required.positive? || @optional_labels.size > (splat? ? 1 : 2)
      end

      def required = (@declared[:lead_num] || 0) + (@declared[:post_num] || 0)

      def optional_count
        most = @optional_labels.size - 1
        return 0 if most.zero?

        given = @arguments
        if !@strict || given&.splat?
          raise Unsupported, "optional parameters need a method or a lambda, called without a splat"
        end

        ((given ? given.positional.size : 1) - required).clamp(0, most)
      end

      def keywords = @declared[:keyword] || []

      def optional_keywords = keywords.grep(Array)

      def given_keywords = @arguments&.keywords || []

      def local_of(name) = @code.locals.index(name) || raise(Unsupported, "unknown keyword: #{name}")

      def check_keywords
        raise Unsupported, "`**options` is not supported; name each keyword" if @declared.key?(:kwrest)

        unknown = given_keywords - keywords.map { |keyword| Array(keyword).first }
        raise Unsupported, "unknown keyword: #{unknown.join(", ")}" unless unknown.empty?

        missing = keywords.grep(Symbol) - given_keywords
        raise Unsupported, "missing keyword: #{missing.join(", ")}" unless missing.empty?
        raise Unsupported, "a splat cannot go with keywords" if @arguments&.splat? && !given_keywords.empty?
      end
    end
  end
end
