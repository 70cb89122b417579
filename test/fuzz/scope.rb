# frozen_string_literal: true

module Fuzz
  # The templates that only make sense at one place in a program: its variables, captures, helper
  # calls and jumps. A scope never changes; each method gives a new one.
  class Scope
    VARIABLE_WEIGHT = 7

    def initialize(templates = {}, jumps = {})
      @templates = templates
      @jumps = jumps
    end

    def with(type, template, weight)
      Scope.new(@templates.merge(type => { **self[type], template => weight }), @jumps)
    end

    def with_readable(name, type) = with(type, name, VARIABLE_WEIGHT)
    def with_local(name, type) = with_readable(name, type).with(:"#{type}_target", name, 1)

    # `type` is what the keyword takes: a type of the grammar, :void or :none.
    def with_jump(keyword, type) = Scope.new(@templates, @jumps.merge(keyword => type))

    # Templates and their weights.
    def [](type)
      return @templates.fetch(type, {}) unless type == :jump

      @jumps.filter_map do |keyword, value|
        [value == :void ? keyword.to_s : "#{keyword} <#{value}>", 1] unless value == :none
      end.to_h
    end
  end
end
