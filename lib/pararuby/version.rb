# frozen_string_literal: true

module ParaRuby
  # Of the gem and of the worker daemon.
  VERSION = "0.2.0"
end
