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
      value, error = thread.value
      error ? raise(error) : value
    ensure
      thread&.kill&.join
    end
  end
  private_constant :Aside
end
