# frozen_string_literal: true

# The process in a Sandbox. For each program on standard input it answers :compiled once Ruby itself
# has compiled it, and then a Verdict.
require_relative "comparison"
require_relative "program"

$VERBOSE = nil # Random programs are full of things to warn of.
requests = $stdin.binmode
answers = $stdout.dup.binmode
answers.sync = true
$stdout.reopen($stderr)

if ENV["DEVICE"] == "gpu"
  require_relative "../support/gpu"
  ParaRuby.configure(device: :gpu)
end
ParaRuby.range(2).sum # If this fails, so would every program.
Marshal.dump(:ready, answers)
until requests.eof?
  program = Marshal.load(requests) # rubocop:disable Security/MarshalLoad -- our own parent wrote it
  begin
    [false, true].each { |twin| RubyVM::InstructionSequence.compile(program.source(twin:)) }
    Marshal.dump(:compiled, answers)
    oracle = Fuzz::Oracle.new(program)
    Marshal.dump(Fuzz::Comparison.new(program, oracle.block, oracle.expectations).verdict, answers)
  rescue SyntaxError, Fuzz::Oracle::Unusable => e
    Marshal.dump(Fuzz::Verdict.new(:ruby_failed, e.message), answers)
  end
end
