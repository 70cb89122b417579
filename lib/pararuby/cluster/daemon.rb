# frozen_string_literal: true

module ParaRuby
  # The worker's program.
  DAEMON = File.expand_path("../native/pararuby-worker", __dir__.to_s)
  private_constant :DAEMON
end
