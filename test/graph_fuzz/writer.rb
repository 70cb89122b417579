# frozen_string_literal: true

require_relative "block"
require_relative "expressions"
require_relative "samples"
require_relative "sizes"

module GraphFuzz
  # Writes the lines of one step. The rows of Operations run in it, and its methods are their vocabulary.
  class Writer
    include Arithmetic

    attr_reader :lines

    # `other` is the Tensor that the step would like as a second operand, or nil.
    def initialize(step, graph, names, other)
      @step = step
      @graph = graph
      @names = names
      @other = other
      @form = Random.new(step.seed)
      @draw = Random.new(step.seed ^ (graph.seed << 32))
      @samples = Samples.new(@draw, edgy: graph.edgy)
      @lines = []
      @blocks = []
    end

    # What the step gives, or nil if it does not suit these operands.
    def write(operation, *operand) = catch(:unsuitable) { instance_exec(*operand, &operation.body) }

    def may_overflow? = @wide || @blocks.any?(&:overflowed?)
    def used_other? = @used_other

    private

    attr_reader :step, :form, :draw

    # The same in every draw of a structure.
    def choose(*options) = options.sample(random: form)
    # Different in each draw.
    def pick(*options) = options.sample(random: draw)
    def between(range) = draw.rand(range)
    def seldom? = between(16).zero?

    # Leaves the step out of this draw unless the manual says what it gives.
    def need(condition) = condition || throw(:unsuitable)

    def size = @graph.size
    def length(most) = Sizes.length(most, draw)
    def literal(value) = Samples.literal(value)
    def list(values) = values.join(", ")
    def call(*arguments) = arguments.compact.then { _1.empty? ? "" : "(#{list(_1)})" }

    def let(source, tensor)
      lines << "#{tensor.name = @names.next} = #{source}"
      tensor
    end

    # An axis and its keyword. Both are nil if the call goes without, which it may if that is `optional`.
    def axis_of(tensor, optional: tensor.rank == 1)
      axis = choose(*0...tensor.rank, *([nil] if optional))
      [axis, axis && "axis: #{pick(axis, axis - tensor.rank)}"]
    end

    def vector(tensor) = tensor.rank == 1 ? tensor : let("#{tensor}.flatten", tensor.reshape([tensor.size]))

    def cast(tensor, dtype)
      tensor.dtype == dtype ? tensor : let("#{tensor}.cast(#{dtype.inspect})", tensor.cast(dtype))
    end

    # An array from Ruby. `element` is as for Samples#draw.
    def data(dtype, shape, element = @samples.element(dtype))
      source, values = @samples.draw(shape.inject(1, :*), element)
      values = values.map { Dtypes.cast(_1, dtype) } if [dtype].flatten.intersect?(Dtypes::FLOATS)
      source = "ParaRuby.array(#{source}, dtype: #{dtype.inspect})"
      source = "GraphFuzz::Backends.scatter(#{source})" if @graph.placement == :scattered
      let "#{source}#{".reshape(#{list(shape)})" unless shape.one?}", Tensor.new(shape, dtype, values)
    end

    # One element of a dtype.
    def element(dtype) = Dtypes.cast(@samples.draw(1, @samples.element(dtype)).last.first, dtype)

    def dtype_of(kind) = choose(*[*Dtypes::SCALARS, :int64, :int64, :float64, :float64].select { Dtypes.is?(_1, kind) })

    # A dtype that can be compared or joined with this one.
    def alike(dtype) = choose(dtype, Dtypes.map(dtype) { _1 == :bool ? _1 : dtype_of(:number) })

    # A second operand. It is made from an earlier array if the step has one of that kind, and otherwise from new data.
    def operand(kind, shape, dtype: dtype_of(kind))
      return data(dtype, shape) unless @other&.is?(kind) && !@other.empty?

      @used_other = true
      @other.shape == shape ? @other : refitted(vector(@other), shape)
    end

    # The same, for an operand that is `alike`.
    def operand_like(tensor, shape)
      dtype = alike(tensor.dtype)
      return operand(tensor.is?(:bool) ? :bool : :number, shape, dtype:) if tensor.is?(:scalar)

      @other&.dtype == tensor.dtype ? operand(:tuple, shape, dtype:) : data(dtype, shape)
    end

    def refitted(flat, shape)
      count = shape.inject(1, :*)
      first = between(0..[flat.size - count, 0].max)
      index = count > flat.size ? "ParaRuby.range(#{count}) % #{flat.size}" : "#{first}...#{first + count}"
      let "#{flat}[#{index}].reshape(#{list(shape)})", flat.take(shape, Array.new(count) { (first + _1) % flat.size })
    end

    # An array of Integers in a Range that is not empty.
    def integers(shape, range)
      dtype = [choose(*Dtypes::INTEGERS), :int64].find { Dtypes::RANGES.fetch(_1).cover?(range) }
      return data(dtype, shape, "r.rand(#{range})") unless @other&.is?(:integer)

      given = operand(:integer, shape)
      need !given.failure
      let "#{given}.map { |x| x % #{capture(:m, range.size)} + #{capture(:k, range.begin)} }",
          given.map(:int64) { _1 % range.size + range.begin }
    end

    def capture(name, value) = name.tap { lines << "#{name} = #{literal(value)}" }

    # Its body may use the captured numbers `k`, `m` (not zero) and `f` (a Float).
    def block(parameters, body, over:, **options)
      numbers = { k: between(-3..5), m: pick(2, 3, 7, 10, 1009, 1_000_003, -5), f: between(-8..8) / 4.0 }
      captures = numbers.filter_map { |name, value| "#{name} = #{value}" if body.match?(/\b#{name}\b/) }
      lines.concat(captures)
      note_wide(over)
      floats = [over.dtype].flatten.include?(:float32) ? :float32 : :float64
      Block.new(parameters, body, captures, floats:, **options).tap { @blocks << _1 }
    end

    # Arithmetic on an Integer from 2**63 up may raise, even if its result fits.
    def note_wide(tensor)
      return unless [tensor.dtype].flatten.include?(:uint64)

      @wide = true if tensor.numbers.grep(Integer).any? { _1.bit_length > 63 }
    end

    def map(tensor, body, dtype)
      code = block("x", body, over: tensor)
      let "#{tensor}.map #{code}", mapped(tensor, code, dtype)
    end

    def mapped(tensor, code, dtype) = tensor.map(dtype) { Dtypes.cast(code.call(_1), dtype) }

    # Random expressions do not mix the two widths of Float.
    def widened(tensor) = cast(tensor, Dtypes.map(tensor.dtype) { _1 == :float32 ? :float64 : _1 })

    # A random block for the elements of a `widened` tensor.
    def random_block(tensor, dtype, depth: 2)
      parameter, variables = Expressions.parameter(tensor.dtype, "x")
      block(parameter, Expressions.new(variables, form).of(dtype, depth), over: tensor)
    end

    # A block that is true for some elements, and the tensor of its values.
    def predicate(tensor)
      parameter, variables = Expressions.parameter(tensor.dtype, "x")
      name, type = choose(*variables)
      tests = { bool: ["x", "!x"], int64: ["x > k", "x == k", "x != k", "x % 3 == 0"] }
      code = block(parameter, choose(*tests.fetch(type, ["x > f", "x == f", "x <= f"])).sub("x", name), over: tensor)
      [code, mapped(tensor, code, :bool)]
    end
  end
end
