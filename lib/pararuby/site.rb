# frozen_string_literal: true

module ParaRuby
  # A place in the user's program. Kernels carry only its number, and it turns what went wrong there
  # into the exception that Ruby would have raised.
  class Site
    # By FaultKind in kernel.proto. NAME stands for the method that was called.
    FAULTS = {
      1 => [RangeError, "the Integer from NAME does not fit in signed 64 bits"],
      2 => [ZeroDivisionError, "divided by 0"],
      3 => [IndexError, "index DETAIL is out of range"],
      4 => [Math::DomainError, "Numerical argument is out of domain - NAME"],
      5 => [FloatDomainError, "NAME needs a finite Float, not NaN or Infinity"],
      6 => [RangeError, "NAME would give a Rational or a Complex, which an array cannot hold"],
      8 => [NoMethodError, "undefined method NAME for CLASS"],
      9 => [TypeError, "NAME cannot take CLASS"],
      10 => [ArgumentError, "comparison failed in NAME"],
      11 => [ArgumentError, "invalid argument to NAME"],
      12 => [TypeError, "the block gave nil, which an array cannot hold"],
      13 => [RangeError, "the result does not fit the array's dtype (from 2**63 up, use dtype: :uint64)"]
    }.freeze

    # By Kind in the compiler's value.h.
    CLASSES = ["nil", "false", "true", "an Integer", "a Float", "an Array, a Range or another object"].freeze

    @sites = []
    @ids = {}
    @lock = Mutex.new

    class << self
      # The same place always has the same number, so the list grows no faster than the program.
      def id(path, line, name, raises = nil)
        key = [path, line, name, raises]
        @ids[key] || @lock.synchronize { @ids[key] ||= @sites.push(new(path, line, name, raises)).size - 1 }
      end

      def fetch(id) = @sites.fetch(id)
    end

    attr_reader :path, :line, :name

    # `raises` is the class and the message of a `raise` at this place.
    def initialize(path, line, name, raises)
      @path = path
      @line = line
      @name = name
      @raises = raises
    end

    def compile_error(message) = CompileError.new("#{path}:#{line}: #{message}")

    def fault_error(kind, detail, index)
      place = "(#{path}:#{line}, index #{index.is_a?(Array) && index.size == 1 ? index.first : index})"
      error_class, message = FAULTS[kind]
      return raised_error(place) unless error_class && message

      words = { "NAME" => "`#{name}`", "DETAIL" => detail.to_s, "CLASS" => CLASSES.fetch(detail, "") }
      error_class.new("#{message.gsub(/NAME|DETAIL|CLASS/, words)} #{place}")
    end

    private

    # The user's class may build its own message, so the place is added to the finished exception.
    def raised_error(place)
      error_class, *message = @raises || [RuntimeError]
      error = error_class.exception(*message)
      error.exception("#{error.message} #{place}")
    end
  end
end
