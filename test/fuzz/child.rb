# frozen_string_literal: true

# The process in a Sandbox. For each program on standard input it answers :ruby_done once Ruby itself
# has run it, and then a Verdict.
require_relative "comparison"
require_relative "program"

$VERBOSE = nil # Random programs are full of things to warn of.
requests = $stdin.binmode
answers = $stdout.dup.binmode
answers.sync = true
$stdout.reopen($stderr)

Marshal.dump(:ready, answers)
until requests.eof?
  program = Marshal.load(requests) # rubocop:disable Security/MarshalLoad -- our own parent wrote it
  begin
    oracle = Fuzz::Oracle.new(program)
    comparison = Fuzz::Comparison.new(program, oracle.block, oracle.expectations)
    Marshal.dump(:ruby_done, answers)
    Marshal.dump(comparison.verdict, answers)
  rescue Fuzz::Oracle::Unusable => e
    Marshal.dump(Fuzz::Verdict.new(:ruby_failed, e.message), answers)
  end
end
