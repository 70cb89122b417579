# frozen_string_literal: true

require_relative "expressions"

module GraphFuzz
  # Blocks for folds. A third are well-known forms, most of them associative. A third are near misses of those, with one
  # variable, operator or number changed, and the rest are random. A wrong proof of associativity gives wrong values.
  class FoldGrammar
    # `lift` is nil, or the body of a map that makes the `elements` from a number `x`.
    Form = Struct.new(:parameters, :body, :state, :elements, :lift)

    # By their parameters. All the variables of a form have one type, and those with INTEGER_ONLY are not for Floats.
    FORMS = {
      "s, x" => [
        "s + x", "s + x", "s * x", "s - x", "(s + x) + k", "(s + x) + (s * x)", "s + (x * x)", "(s * k) + x",
        "[s, x].max", "[x, s].min", "s < x ? x : s", "s <= x ? s : x", "s.abs < x.abs ? x : s", "x == 0 ? s : x",
        "s == 0 ? x : s", "x > k ? (s + x) : s", "x > 0 ? (s + 1) : s", "s > k ? x : (s + x)", "x < 1000 ? (s + x) : s",
        "s < 1000 ? (s + x) : s", "[(s + x), x].max", "[(s + x), 0].max", "[[(s + x), 9].min, -9].max", "(s + x).abs",
        "(s + x) % m", "(s * x) % m", "(s + x) % 7", "((s * k) + x) % m", "(s % m) + (x % m)", "((s + x) % m) % 3",
        "(s + x).remainder(m)", "s % 3 < x % 3 ? x : s", "s & x", "s | x", "s ^ x", "(s + x) & 255", "(s * x) & 255",
        "(s ^ x) + (s & x)", "s.gcd(x)", "s.lcm(x)", "(s + x) / 2", "s + (k / x)"
      ],
      "(s, t), x" => [
        "[(s + 1), (t + x)]", "[[s, x].min, [t, x].max]", "[t, (s + x)]", "[(s + x), (t + s)]",
        "[[(s + x), x].max, [t, (s + x), x].max]", "[[s, x].max, [t, (s - x)].max]", "[(s + x), [t, (s + x)].max]",
        "x > s ? [x, s] : [s, [t, x].max]", "x == s ? [s, (t + 1)] : [x, 1]", "[(s + x) % m, (t + s) % m]"
      ],
      "(s, t), (x, y)" => [
        "[(s + x), [t, y].max]", "[(s + x), (t + y)]", "[s, y]", "[(s * x), ((t * x) + y)]",
        "[((s * y) + x), (t * y)]", "[(s * x) % m, ((t * x) + y) % m]",
        "[((s * x) - (t * y)) % m, ((s * y) + (t * x)) % m]",
        "x > s ? [x, y] : [s, t]", "x <= s ? [x, y] : [s, t]", "x > s || (x == s && y < t) ? [x, y] : [s, t]",
        "x == s ? [s, (t + y)] : (x > s ? [x, y] : [s, t])", "y > 0 ? [x, y] : [(s + x), t]",
        "[(s + x), [t, (s + y)].max]", "[(s + [(x - t), 0].max), (y + [(t - x), 0].max)]"
      ],
      "(s, t, u, v), (w, x, y, z)" => [
        "[((s * w) + (t * y)) % m, ((s * x) + (t * z)) % m, ((u * w) + (v * y)) % m, ((u * x) + (v * z)) % m]",
        "[(s + w), [t, (s + x)].max, [y, (u + w)].max, [v, z, (u + x)].max]",
        "[[s, w].max, [t, x].min, [u, y, (s - x)].max, (v + z)]"
      ]
    }.freeze
    BOOL_FORMS = ["s && x", "s || x", "s ^ x", "s == x", "s & x", "s | x", "s && !x", "!s || x"].freeze
    # Elements of :uint64 make the state unsigned, so these never give a negative number.
    UNSIGNED_FORMS = ["s ^ x", "s | x", "[s, x].max", "s < x ? x : s", "(s + x) & #{(2**64) - 1}",
                      "((s * 31) + x) & #{(2**64) - 1}", "(s >> 1) ^ x"].freeze
    INTEGER_ONLY = %r{[%^/]| [&|] |gcd|lcm|remainder}
    # Products of signs do not overflow.
    SIGN = "(x > k ? 1 : -1)"
    MEMBERS = ["x", "x", "(x.abs)", "(0 - x)", "1", SIGN, "(x > 0 ? 1 : 0)"].freeze
    MISSES = { "+" => %w[- *], "-" => %w[+], "*" => %w[+], "<" => %w[<= > !=], "<=" => %w[< >=], ">" => %w[>= <],
               "==" => %w[!= <], "max" => %w[min], "min" => %w[max], "m" => %w[7], "k" => %w[1], "0" => %w[1 k],
               "1" => %w[0 2], "7" => %w[m], "255" => %w[254 256], "^" => %w[| +], "&" => %w[+] }.freeze

    # Without `init` the state is the first element, and so must have its type.
    def initialize(dtype, random, init:)
      @unsigned = dtype == :uint64
      @dtype = Dtypes.yielded(dtype)
      @random = random
      @init = init
    end

    def form
      return Form.new("s, x", pick(UNSIGNED_FORMS), :uint64, :uint64) if @unsigned

      way = pick(%i[known missed random])
      return known("s, x", missed: false) if @dtype == :float32 && way == :known

      @dtype = Dtypes.map(@dtype) { _1 == :float32 ? :float64 : _1 }
      return random_form if way == :random || @dtype.is_a?(Array)
      return Form.new("s, x", pick(BOOL_FORMS), :bool, :bool) if @dtype == :bool

      families = FORMS.flat_map { |parameters, bodies| [parameters] * bodies.size }
      known(pick(@init ? families : families - ["(s, t), x"]), missed: way == :missed)
    end

    private

    def pick(options) = options.sample(random: @random)

    def known(parameters, missed:)
      bodies = FORMS.fetch(parameters)
      body = pick(@dtype == :int64 ? bodies : bodies.grep_v(INTEGER_ONLY))
      body = near_miss(body, parameters.scan(/\w/)) if missed
      state, elements = [/[s-v]/, /[w-z]/].map { |letters| tuple(parameters.scan(letters).map { @dtype }) }
      Form.new(parameters, typed(body), state, elements, lift(body, Array(elements).size))
    end

    def tuple(members) = members.one? ? members.first : members

    # Keeps every number of a Float form a Float.
    def typed(body) = @dtype == :int64 ? body : body.gsub(/\b\d+\b/, '\0.0').gsub(/\bk\b/, "f")

    def near_miss(body, variables)
      tokens = body.scan(/\w+|[<>=!]=|&&|\|\||./)
      misses = MISSES.merge(variables.to_h { [_1, variables - [_1]] })
      place = pick(tokens.each_index.select { misses.key?(tokens[_1]) })
      tokens[place] = pick(misses.fetch(tokens[place]) - (tokens[place + 1] == " " ? [] : %w[* +]))
      tokens.join
    end

    def lift(body, count)
      signs = body.include?("*") && !body.match?(/%|255/) && @dtype != :float32 && @random.rand(4).positive?
      return (typed(SIGN) if signs) if count == 1

      members = signs ? [SIGN, "(x > 0 ? 1 : -1)"] : MEMBERS
      typed("[#{[signs ? SIGN : "x", *Array.new(count - 1) { pick(members) }].shuffle(random: @random).join(", ")}]")
    end

    def random_form
      types = %i[int64 int64 float64 bool]
      state = @init ? pick([@dtype, pick(types), [pick(types), pick(types)]]) : @dtype
      (left, own), (right, given) = Expressions.parameter(state, "s"), Expressions.parameter(@dtype, "x")
      names = own.keys
      body = Dtypes.map(state) { |type| member(names.shift, type, own, given) }
      Form.new("#{left}, #{right}", body.inspect.delete('"'), state, @dtype)
    end

    # Half of them update a member by something of the element alone, as a map and a plain fold would.
    def member(name, type, own, given)
      all, element = Expressions.new(own.merge(given), @random), Expressions.new(given, @random)
      return all.of(type) if @random.rand(2).zero?

      value = element.of(type, 1)
      update = pick(type == :bool ? ["(S && X)", "(S ^ X)"] : ["(S + X)", "(S + X)", "[S, X].max", "(X - S)"])
      update = update.gsub(/[SX]/, "S" => name, "X" => value)
      pick([update, "(#{pick([element, element, all]).of(:bool, 1)} ? #{update} : #{pick([name, name, value])})"])
    end
  end
end
