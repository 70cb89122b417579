# frozen_string_literal: true

require_relative "user_backtrace"

module ParaRuby
  # Puts a guard before each public method. Ruby drops a block that a method does not take, and makes a Hash of keywords
  # that it does not take; the guard makes both an ArgumentError. It also makes errors start at the user's call. It has
  # the method's own parameters and place, so that irb and other tools still show those.
  module Strict
    OMITTED = Object.new.freeze
    NO_KEYWORDS = {}.freeze # steep:ignore
    # How a guard declares each kind of parameter, and how it passes that on.
    FORMS = {
      req: %w[NAME NAME],
      opt: ["NAME = OMITTED", "*([NAME] unless OMITTED.equal?(NAME))"],
      rest: %w[*NAME *NAME],
      keyreq: %w[NAME: NAME:],
      key: ["NAME: OMITTED", "**(OMITTED.equal?(NAME) ? NO_KEYWORDS : { NAME: })"],
      keyrest: %w[**NAME **NAME],
      nokey: ["**nil", nil],
      block: %w[&NAME &NAME]
    }.freeze

    @bodies = {}

    class << self
      # Call it once the methods are defined. Each guard first calls the method that `before` names. A prepended
      # module would be simpler, but aliasing a method, as Minitest's `stub` does, would then make it call itself.
      # The extension's own methods check their arguments themselves.
      def enforce(owner, names = owner.public_instance_methods(false), before: nil)
        names.each do |name|
          method = owner.instance_method(name)
          path, line = method.source_location || next
          body = owner.alias_method(:"unguarded_#{@bodies.size}", name)
          owner.module_eval(guard(name, method.parameters, body, before), path, line)
          @bodies[body] = [name, [path, line]]
        end
      end

      # The name of the private method behind a Method that is a guard, or else nil.
      def body_of(method) = @bodies.key([method.original_name, method.source_location])

      private

      def guard(name, parameters, body, before)
        kinds = parameters.map(&:first)
        declared, passed = [0, 1].map { |column| list(with_keywords_settled(parameters), column) }
        refusal = "raise ArgumentError, '#{name == :initialize ? :new : name} takes no block' if block_given?"
        "private :#{body}; def #{name}(#{declared}); #{refusal unless kinds.include?(:block)}; #{before}; " \
          "#{shortcut(parameters, body)}; #{body}(#{passed}); rescue StandardError; raise UserBacktrace.mark($!); end"
      end

      # Most calls leave out all that is optional, and then need no Array or Hash.
      def shortcut(parameters, body)
        optional, others = parameters.partition { |kind, _| %i[opt key].include?(kind) }
        return if optional.empty?

        "return #{body}(#{list(others, 1)}) if #{optional.map { |_, name| "OMITTED == #{name}" }.join(" && ")}"
      end

      def with_keywords_settled(parameters)
        blocks, others = parameters.partition { |kind, _| kind == :block }
        return parameters if others.empty? || others.map(&:first).intersect?(%i[keyreq key keyrest nokey])

        [*others, [:nokey], *blocks]
      end

      def list(parameters, column)
        parameters.filter_map do |kind, name|
          FORMS.fetch(kind)[column]&.gsub("NAME", name.to_s[/\w+/] || "unnamed_#{kind}")
        end.join(", ")
      end
    end
  end
  private_constant :Strict
end
