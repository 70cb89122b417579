# frozen_string_literal: true

require_relative "user_backtrace"

module ParaRuby
  # The base of the library's own errors. An element's error has Ruby's own class instead.
  class Error < StandardError
    include UserBacktrace
  end

  # A block contains something that cannot be compiled.
  class CompileError < Error; end

  # A shape is invalid, or does not suit the operation.
  class ShapeError < Error; end

  # Stored data is damaged, or in a form that is not supported.
  class FormatError < Error; end

  # A linear system has no single solution.
  class SingularMatrix < Error; end

  # A device, or the compiler that it needs, is missing or has failed.
  class DeviceError < Error; end

  # An array does not fit in a worker's memory.
  class OutOfMemory < Error; end

  # A worker cannot be reached.
  class ConnectionError < Error; end

  # A worker and this process do not hold the same key.
  class AuthenticationError < Error; end

  # An array was on a worker that is gone, and cannot be computed again.
  class DataLost < Error; end
end
