# frozen_string_literal: true

module ParaRuby
  # Makes an error that is raised in the library start at the user's call, as one from a core method does.
  # With `ruby -d` the library's own lines stay.
  module UserBacktrace
    LIBRARY_PATHS = ["#{File.dirname(__FILE__)}/", "#{File.dirname(__FILE__)}.rb"].freeze

    def backtrace = UserBacktrace.trim(super)

    def backtrace_locations = UserBacktrace.trim(super)

    # Gives the error, which is left alone if the user's own code raised it.
    def self.mark(error)
      ours = error.backtrace_locations.to_a.first.to_s.start_with?(*LIBRARY_PATHS)
      ours && !error.frozen? ? error.extend(self) : error
    end

    def self.library_prefixes = [*LIBRARY_PATHS, "<internal:"]

    def self.library?(place) = place.start_with?(*library_prefixes)

    def self.trim(frames)
      rest = frames&.drop_while { |frame| library?(frame.to_s) }
      $DEBUG || rest&.empty? ? frames : rest
    end
  end
  private_constant :UserBacktrace
end
