# frozen_string_literal: true

module ParaRuby
  # Ruby lets a trap handler neither take a lock nor `require`, but it may wait for a thread that does.
  module Aside
    # Gives the block's value, from a thread that has this fiber's settings.
    def self.call
      scope = Thread.current[:pararuby_scope]
      thread = Thread.new do
        Thread.current[:pararuby_scope] = scope
        [yield, nil]
      rescue Exception => e # rubocop:disable Lint/RescueException -- it is the caller's, whatever abort_on_exception says
        [nil, e]
      end
      value, error = join(thread).value
      error ? raise(error) : value
    ensure
      stop(thread)
    end

    def self.stop(thread) = thread && join(thread.tap(&:kill))

    # In a trap handler of Ruby 3.3, a second signal can make a join that has no limit miss the thread's end.
    def self.join(thread)
      nil until thread.join(0.1)
      thread
    end
  end
  private_constant :Aside
end
