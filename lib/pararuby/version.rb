# frozen_string_literal: true

module ParaRuby
  VERSION = "0.1.0"
end
