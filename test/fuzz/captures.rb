# frozen_string_literal: true

require_relative "values"

module Fuzz
  # What a program can read from around it. In a definition, <int> is a random literal and <int*4> an
  # Array of four. `reach` says who sees it: 0 is anyone, 1 methods of the same object, 2 closures.
  Capture = Struct.new(:name, :reach, :definition, :uses) do
    def define(values)
      definition.gsub(/<(\w+)(?:\*(\d+))?>/) do
        type, count = Regexp.last_match.captures
        Values.literal(count ? Array.new(count.to_i) { values.public_send(type) } : values.public_send(type))
      end
    end
  end

  record = RUBY_VERSION >= "3.2" ? "Data.define" : "Struct.new"
  CAPTURES = [
    ["MASK", 0, "MASK = (1 << 64) - 1", { "MASK" => :word }],
    ["LIMIT", 0, "LIMIT = <int>", { "LIMIT" => :int }],
    ["Units", 0, "module Units\n  RATE = <float>\nend", { "Units::RATE" => :float }],
    ["STEPS", 0, "STEPS = <int*6>.freeze", { "<@constant_table>[<index>]" => :int, "STEPS" => :constant_table }],
    ["@offset", 1, "@offset = <int>", { "@offset" => :int }],
    ["@weights", 1, "@weights = <float*5>", { "<@weights>[<index>]" => :float, "@weights" => :weights }],
    ["shift", 2, "shift = <int>", { "shift" => :int }],
    ["scale", 2, "scale = <float>", { "scale" => :float }],
    ["flag", 2, "flag = <bool>", { "flag" => :bool }],
    ["salt", 2, "salt = <word>", { "salt" => :word }],
    ["table", 2, "table = <int*7>",
     { "table[<int> % table.size]" => :int, "<@table>[<index>]" => :int, "table" => :table }],
    ["mixed", 2, "mixed = [<int>, <float>, <number>, <number>]", { "mixed[<int> & 3]" => :number }],
    ["text", 2, "text = \"na\\u00efve\\0\"",
     { "text.getbyte(<int> % text.bytesize)" => :int, "<@text>.getbyte(<index>)" => :int, "text" => :text }],
    ["point", 2, "point = Struct.new(:count, :mass).new(<int>, <float>)",
     { "point.count" => :int, "point.mass" => :float }],
    ["record", 2, "record = #{record}(:level).new(<int>)", { "record.level" => :int }],
    ["options", 2, "options = { gain: <float>, \"depth\" => <int> }",
     { "options[:gain]" => :float, "options[\"depth\"]" => :int }],
    ["model", 2, "model = Class.new { attr_accessor :bias }.new\nmodel.bias = <float>", { "model.bias" => :float }],
    ["vector", 2, "vector = ParaRuby.array(<int*5>)", { "vector[<index>]" => :int, "vector.size" => :int }],
    ["grid", 2, "grid = ParaRuby.array([<float*5>, <float*5>, <float*5>, <float*5>])",
     { "grid[<index>, <index>]" => :float, "grid.shape[1]" => :int }]
  ].map { Capture.new(*_1) }.freeze
end
