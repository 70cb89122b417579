# frozen_string_literal: true

module ParaRuby
  # A place in the user's program. Kernels carry only its number, and it turns what went wrong there
  # into the exception that Ruby would have raised.
  class Site
    OUT_OF_DTYPE = 13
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
      15 => [SingularMatrix, "NAME has a singular matrix: the pivot in column DETAIL is zero"]
    }.freeze
    # By Dtype in kernel.proto.
    DTYPES = %i[unspecified bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64].freeze

    # By Kind in the compiler's value.h.
    CLASSES = ["nil", "false", "true", "an Integer", "a Float", "an Array, a Range or another object"].freeze

    # In a `rescue`, it matches an element's error of any class.
    module Fault
      def self.===(error) = Site.fault?(error)
    end

    @sites = []
    @ids = {}
    @faults = ObjectSpace::WeakMap.new

    class << self
      # The same place always has the same number, so the list grows no faster than the program.
      def id(path, line, name, raises = nil)
        # A trap handler could not take a lock. Threads that race only give one place two numbers.
        @ids[[path, line, name, raises]] ||= new(path, line, name, raises).then { @sites.push(_1).rindex(_1).to_i }
      end

      def fetch(id) = @sites.fetch(id)

      # Whether an exception is an element's.
      def fault?(error) = @faults.key?(error)

      def note_fault(error)
        @faults[error] = true
        error.frozen? ? error : error.extend(UserBacktrace)
      end

      # The number of the place where the user's code called the library.
      def of_caller(name, raises = nil) = raises ? from_backtrace(name, raises) : Native.site_of_caller(name.to_sym)

      def from_backtrace(name, raises = nil)
        call = users_call
        id(call&.path || __FILE__, call&.lineno || 0, name, raises)
      end

      private

      # Most calls are shallow, and a long backtrace is slow to make.
      def users_call = outside_library(caller_locations(2, 9)) || outside_library(caller_locations(2))

      def outside_library(calls) = calls&.find { |call| !UserBacktrace.library?(call.path.to_s) }
    end

    attr_reader :path, :line, :name

    # `raises` is the class and the message of a `raise` at this place, or of a result outside its dtype.
    def initialize(path, line, name, raises)
      @path = path
      @line = line
      @name = name
      @raises = raises
    end

    def compile_error(message) = CompileError.new("#{path}:#{line}: #{message}")

    def fault_error(kind, detail, index) = Site.note_fault(error_for(kind, detail, index))

    private

    def error_for(kind, detail, index)
      place = place_of(index)
      return RangeError.new("#{misfit(detail || 0)} #{place}") if kind == OUT_OF_DTYPE && !@raises

      error_class, message = FAULTS[kind]
      return raised_error(place) unless error_class && message

      words = { "NAME" => "`#{name}`", "DETAIL " => detail ? "#{detail} " : "",
                "CLASS" => detail ? CLASSES.fetch(detail, "") : "this value" }
      error_class.new("#{message.gsub(/NAME|DETAIL |CLASS/, words)} #{place}")
    end

    # The detail is the dtype, negated if it would round an Integer.
    def misfit(detail)
      dtype = DTYPES[detail.abs]
      return "the block gave an Integer that :#{dtype} would round; use `to_f` or give a dtype:" if detail.negative?

      advice = " (an Integer from 2**63 up needs dtype: :uint64)" if dtype == :int64
      "the result is outside the range of its dtype#{", :#{dtype}" if detail.positive?}#{advice}"
    end

    def place_of(index)
      return "(#{path}:#{line})" if index == []

      "(#{path}:#{line}, index #{index.is_a?(Array) && index.size == 1 ? index.first : index})"
    end

    # The user's class may build its own message, so the place is added to the finished exception.
    def raised_error(place)
      raises = @raises || []
      error = raises.fetch(0, RuntimeError).exception(*raises.drop(1))
      error.exception("#{error.message} #{place}")
    end
  end
end
