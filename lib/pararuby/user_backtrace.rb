# frozen_string_literal: true

module ParaRuby
  # Makes an element's error, or one of the library's classes, start at the user's call, as a core method's does.
  # With `ruby -d` the library's own lines stay.
  module UserBacktrace
    LIBRARY_PATHS = ["#{File.dirname(__FILE__)}/", "#{File.dirname(__FILE__)}.rb"].freeze

    def backtrace = UserBacktrace.trim(super)

    def backtrace_locations = UserBacktrace.trim(super)

    def self.library?(place) = place.start_with?(*LIBRARY_PATHS, "<internal:")

    def self.trim(frames)
      rest = frames&.drop_while { |frame| library?(frame.to_s) }
      $DEBUG || rest&.empty? ? frames : rest
    end
  end
  private_constant :UserBacktrace
end
