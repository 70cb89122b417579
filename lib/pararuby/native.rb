# frozen_string_literal: true

require_relative "periodic"

module ParaRuby
  # The extension. It has one build per Ruby version, because another version's would load and then misbehave.
  module Native
    extension = File.join(File.dirname(__FILE__), "native", RUBY_VERSION[/\d+\.\d+/].to_s, "loader.so")
    unless File.exist?(extension)
      raise LoadError, "ParaRuby is not built for Ruby #{RUBY_VERSION}: #{extension} is missing. " \
                       "Reinstall the gem, or run bin/setup in a checkout."
    end
    require extension

    # Threads do not survive a fork, so ours are put away before each one.
    module ForkHooks
      def _fork = Native.around_fork { super }

      def daemon(*arguments) = Native.around_fork { super(*arguments) }
    end
    Process.singleton_class.prepend(ForkHooks)

    # Switches off the optimisations in a list such as "unrolling, cse", and switches on all others.
    def self.disable_passes_named(list)
      numbers = list.scrub.downcase.tr("-", "_").scan(/[^\s,]+/).map do |name|
        passes.index(name)&.succ or
          raise ArgumentError, "PARARUBY_DISABLED_PASSES has #{name.inspect}, but the passes are #{passes.join(", ")}"
      end
      disable_passes(numbers)
    end
    disable_passes_named(ENV.fetch("PARARUBY_DISABLED_PASSES", ""))

    def self.around_fork
      parent = Process.pid
      before_fork
      begin
        yield
      ensure
        after_fork(Process.pid != parent)
        Periodic.restart_all if Process.pid != parent
      end
    end
  end
end
