# frozen_string_literal: true

module ParaRuby
  # Calls a block again and again in a thread of its own. After one of the library's errors, the next call tries again.
  class Periodic
    @running = {}

    class << self
      attr_reader :running

      # A forked child has only the thread that forked.
      def restart_all = running.dup.each_key(&:start)
    end

    def initialize(seconds, &work)
      @seconds = seconds
      @work = work
      start
    end

    def start
      thread = Thread.new do
        # A thread inherits its creator's mask, which would keep `stop` from ending it.
        Thread.handle_interrupt(Object => :immediate) { loop { take_turn } } # steep:ignore UnexpectedBlockGiven
      end
      thread.name = "pararuby"
      Periodic.running[self] = thread
    end

    # Returns once the block is no longer at work. The block may call this too, and ends there.
    def stop = Aside.stop(Periodic.running.delete(self))

    private

    def take_turn
      sleep @seconds
      @work.call
    rescue Error
      nil
    end
  end
  private_constant :Periodic
end
