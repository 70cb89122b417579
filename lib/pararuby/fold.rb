# frozen_string_literal: true

module ParaRuby
  # One call of `reduce`. The elements are combined as a tree, and then `init` once, on the left.
  class Fold
    SAMPLES = 6
    GOLDEN_RATIO = Rational(1_134_903_170, 1_836_311_903)
    ELEMENT_ERRORS = [RangeError, ZeroDivisionError, Math::DomainError, IndexError].freeze

    # `init` has one member or none.
    def initialize(array, block, init, check:)
      @array = array
      @block = block
      @init = init
      # Fewer than three operands have only one grouping.
      @check = check && array.size + init.size > 2
      @closure = Reader.read(block)
    end

    def result
      @dtype = combined_dtype
      return @init.first if @array.empty?

      @init.empty? ? total : with_init(total)
    rescue RangeError
      # After a Float init, Ruby would have worked in Floats, which do not overflow.
      raise unless @init.first.is_a?(Float) && @dtype == :int64

      Fold.new(@array.cast(:float64), @block, @init, check: @check).result
    end

    private

    def combined_dtype
      unless @init.empty? || @array.empty? || Dtypes.alike?(Dtypes.of(@init.first), @array.dtype)
        refuse_form("its init, #{@init.first.inspect},")
      end
      Native.combined_dtype(@array, @closure.block, @closure.captures) || refuse_form("its result")
    end

    def refuse_form(what)
      raise Associativity.error(@block, "#{what} has another form than the elements, #{@array.dtype.inspect}")
    end

    def total
      value = Native.reduce(@array, @closure.block, @closure.captures, Settings.context)
    rescue *ELEMENT_ERRORS
      # A block that is not associative often fails once it is regrouped, and that is the error to report.
      spot_check([])
      raise
    else
      spot_check([value])
      value
    end

    def spot_check(totals)
      return unless @check

      samples = Native.sample(@array, @closure.block, @closure.captures, positions, Settings.context)
      witnesses = totals.select { |value| Associativity.usable?(value) }
      witnesses += extremes if samples.uniq.size == 1 && witnesses.all? { |value| near?(value, samples.first) }
      Associativity.check(@block, @init, samples, witnesses)
    end

    # The first few and some more, spread so as not to fall in step with a pattern in the data.
    def positions
      size = @array.size
      return (0...size).to_a if size <= SAMPLES

      [0, 1, size - 1, *(1..(SAMPLES - 3)).map { |turn| (turn * GOLDEN_RATIO % 1 * size).floor }].uniq.sort
    end

    def near?(left, right)
      [left].flatten.zip([right].flatten).all? { |x, y| x.is_a?(Float) ? (x - y).abs < 1e-6 : x == y }
    end

    # Sparse data can hide from both the samples and the total, but not from these.
    def extremes
      Dtypes.columns(@dtype).include?(:bool) ? [] : [@array.min, @array.max] # rubocop:disable Style/MinMax
    rescue *ELEMENT_ERRORS
      []
    end

    # It runs as a kernel too, so that it overflows, rounds and meets NaN as every other step does.
    def with_init(total)
      init_dtype = dtype_for_init(@init.first, @dtype)
      operands = [Native.from_nested(@init, init_dtype), Native.from_nested([total], @dtype)]
      dtype = Dtypes.common(init_dtype, @dtype) if Dtypes.columns([init_dtype, @dtype]).include?(:uint64)
      Blocks.map(@block, operands, [1], dtype:)[0]
    end

    def dtype_for_init(value, dtype)
      return dtype.zip(value).map { |own, member| dtype_for_init(member, own) } if dtype.is_a?(Array)

      fits = value.is_a?(Float) ? Dtypes.float?(dtype) : dtype == :uint64 && value >= 0
      (Dtypes.of(value) unless fits) || dtype
    end
  end
end
