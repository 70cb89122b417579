# frozen_string_literal: true

# The process in a Sandbox. For each program on standard input it answers :compiled once Ruby itself
# has compiled it, and then a Verdict.
require_relative "comparison"
require_relative "program"
require_relative "sandbox"

if ENV["DEVICE"] == "gpu"
  require_relative "../support/gpu"
  ParaRuby.configure(device: :gpu)
end
Fuzz::Sandbox.serve do |program, compiled|
  [false, true].each { |twin| RubyVM::InstructionSequence.compile(program.source(twin:)) }
  compiled.call
  oracle = Fuzz::Oracle.new(program)
  Fuzz::Comparison.new(program, oracle.block, oracle.expectations).verdict
rescue SyntaxError, Fuzz::Oracle::Unusable => e
  Fuzz::Verdict.new(:ruby_failed, e.message)
end
