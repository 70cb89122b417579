# frozen_string_literal: true

require "io/wait"
require "rbconfig"
require "tempfile"
require_relative "verdict"

module Fuzz
  # Runs programs in a child process, and replaces it when it hangs or dies. Ruby's own compiler
  # does either on some programs.
  class Sandbox
    LIB = File.expand_path("../../lib", __dir__)
    CHILD = File.expand_path("child.rb", __dir__)
    # Seconds to wait for Ruby to compile a program, and then for it to be compared.
    RUBY_PATIENCE = 4
    PARARUBY_PATIENCE = 90
    # Kernels stay loaded, so a child only grows.
    PROGRAMS_PER_CHILD = 400

    # `cache` is a folder for compiled kernels.
    def self.open(cache, child: CHILD, env: {})
      sandbox = new(child, { "PARARUBY_CACHE_DIR" => cache, **env })
      yield sandbox
    ensure
      sandbox&.stop
    end

    # The child's side. The block takes a program, and a Proc to call once Ruby itself has compiled
    # that. It gives a Verdict.
    def self.serve
      $VERBOSE = nil # Random programs are full of things to warn of.
      requests = $stdin.binmode
      answers = $stdout.dup.binmode
      answers.sync = true
      $stdout.reopen($stderr)
      ParaRuby.range(2).sum # If this fails, so would every program.
      Marshal.dump(:ready, answers)
      until requests.eof?
        program, disabled = Marshal.load(requests) # rubocop:disable Security/MarshalLoad -- our own parent wrote it
        ParaRuby.const_get(:Native).disable_passes_named(disabled)
        Marshal.dump(yield(program, -> { Marshal.dump(:compiled, answers) }), answers)
      end
    end

    def initialize(script, env)
      @script = script
      @env = env
    end

    # `disabled` is as in PARARUBY_DISABLED_PASSES.
    def run(program, disabled = "")
      stop if @child && (@programs += 1) == PROGRAMS_PER_CHILD
      start unless @child
      Marshal.dump([program, disabled], @child)
      answer = receive(RUBY_PATIENCE) { |kind, log| Verdict.new(:ruby_failed, "Ruby #{kind}\n#{log}") }
      answer == :compiled ? receive(PARARUBY_PATIENCE) { |kind, log| Verdict.new(kind, log) } : answer
    end

    def stop
      return unless @child

      # The group has the C++ compiler in it too.
      Process.kill(:KILL, -@child.pid)
      @child.close
      @log.close!
      @child = nil
    end

    private

    def start
      @programs = 0
      @log = Tempfile.new("fuzz")
      @child = IO.popen(@env, [RbConfig.ruby, "-I", LIB, @script], "r+b", err: @log.path, pgroup: true, rlimit_core: 0)
      receive(PARARUBY_PATIENCE) { |kind, log| raise "the fuzzer's child #{kind} as it started:\n#{log}" }
    end

    def receive(patience)
      answered = @child.wait_readable(patience)
      return Marshal.load(@child) if answered && !@child.eof? # rubocop:disable Security/MarshalLoad -- our own child

      log = File.foreach(@log.path).first(20).join
      stop
      yield(answered ? :crashed : :hung, log)
    end
  end
end
