# frozen_string_literal: true

module Fuzz
  module Grammar
    # What an expression is when there is no room for more. Variables in scope join these.
    LEAVES = {
      int: { "<int_literal>" => 6 },
      float: { "<float_literal>" => 4, "<int>.to_f" => 1.5, "Math::PI" => 0.2 },
      number: { "<int>" => 5, "<float>" => 5 },
      maybe: { "nil" => 1, "(<int> if <bool>)" => 3 },
      word: { "<word_literal>" => 4, "<int> & 0xffffffffffffffff" => 4 },
      wide: { "<int>" => 1, "<word>" => 1 },
      pair: { "[<int>, <float>]" => 4 },
      bool: { "<int> < <int>" => 8, "<float> > <float>" => 4, "<int>.odd?" => 5, "true" => 0.3, "false" => 0.3 }
    }.freeze

    def self.each_of(choices, weight) = choices.to_h { [yield(_1), weight] }

    # The ways to choose between values, which every type has.
    def self.choices(type, weight)
      value = "<#{type}>"
      body = "<#{type}_body>"
      {
        "<bool> ? #{value} : #{value}" => 4 * weight,
        "if <bool>\n  #{body}\nelse\n  #{body}\nend" => 2 * weight,
        "case <int> % 5\nwhen 0 then #{value}\nwhen 1, 3 then #{value}\nelse #{value}\nend" => weight,
        "case <number>\nwhen -5..0 then #{value}\nwhen 1, 2.5 then #{value}\nelse #{value}\nend" => weight
      }
    end

    INTEGERS = {
      "<int> + <int>" => 22, "<int> - <int>" => 16, "<int> * <int>" => 10, "-(<int>)" => 3, "~<int>" => 1,
      "<int> / <divisor>" => 8, "<int> % <divisor>" => 10, "<int> <=> <int>" => 2,
      **each_of(%w[& | ^], 3) { "<int> #{_1} <int>" },
      "<int> << <shift>" => 2, "<int> >> <shift>" => 3, "<int> >> (<int> & 0x7fffffffffffffff)" => 0.3,
      "<int> ** <exponent>" => 2, "<int>.pow(<exponent>)" => 0.5, "<int>.gcd(<int>)" => 1.5,
      **each_of(%w[abs succ pred bit_length], 1.5) { "<int>.#{_1}" },
      **each_of(%w[floor ceil round truncate to_i], 1.2) { "<float>.#{_1}" },
      **each_of(%w[floor ceil round truncate to_i], 0.5) { "<number>.#{_1}" },
      "<int>.clamp(-7, <bound>)" => 2, "<int>.clamp(-3..40)" => 0.5, "<int>.clamp(<int>, <int>)" => 0.2,
      "<@int_pair>[0]" => 1, "<@pair>[0]" => 1, "<@tuple>[<bound> % 2]" => 1, "<@ints>[<index>]" => 14,
      "<tuple>.size" => 0.3, "<maybe> || <int>" => 4, "(<bool> && <int>) || <int>" => 1,
      **choices(:int, 1.5)
    }.freeze

    # The forms that are exact beyond 64 bits, and the ways back from a word.
    EXACT_INTEGERS = {
      "(<int> * <int>) % <modulus>" => 3, "(<int> * <int> + <int>) % <modulus>" => 3,
      # Before 4.0, Ruby gives the modulus in place of 0 if that is -2**62 or less.
      "<int>.pow(<int> & 0xffff, [<modulus>, -4611686018427387903].max)" => 1.5,
      "<int>.pow(<int>, [<modulus>, -4611686018427387903].max)" => 0.2,
      **each_of(%w[0xff 0xffffffff 0x7fffffffffffffff], 1) { "<wide> & #{_1}" },
      "<word> % <divisor>" => 2, "<word> >> 33" => 1.5, "<word> & 1023" => 1, "<word> / 1000003" => 0.5,
      "<word> <=> <int>" => 0.3, "<word> / <divisor>" => 0.2, "<word> ^ <int>" => 0.1, "<word>" => 0.1
    }.freeze

    INTEGER_LOOPS = {
      "<@series>.sum" => 2, "<@series>.sum { |$i| <int i:int #{NO_JUMPS}> }" => 3,
      "<@series>.sum(<int>) { |$i|\n  <int_body i:int next:int break:int>\n}" => 2,
      "<range>.count" => 0.3, "<series>.size" => 0.3, "<series>.count { |$i| <bool i:int #{NO_JUMPS}> }" => 2,
      "<series>.reduce(<int>) { |$a, $i|\n  <int_body a:int i:int next:int break:int>\n}" => 3,
      "<tuple>.reduce { |$a, $i| <int a:int i:int #{NO_JUMPS}> }" => 1,
      "<@tuple>.reduce(:+)" => 0.5, "<@series>.reduce(1, :*)" => 0.5, "<@tuple>.min" => 3, "<@tuple>.max" => 3
    }.freeze

    # Ruby raises on some of these paths, and ParaRuby must raise the same.
    RISKY_INTEGERS = { "<maybe> + <int>" => 0.15, "<int> * <maybe>" => 0.15, "<number> & 7" => 0.1 }.freeze

    FLOATS = {
      **each_of(%w[+ - *], 9) { "<float> #{_1} <float>" },
      **each_of(%w[+ - * /], 2) { "<float> #{_1} <number>" },
      **each_of(%w[+ - * /], 2) { "<int> #{_1} <float>" },
      "<float> / <float>" => 4, "<number> / <float>" => 1, "<float> % <number>" => 2, "<int> % <float>" => 0.7,
      "-(<float>)" => 3, "<float>.abs" => 3, "<int>.to_f" => 4, "<number>.to_f" => 2, "<word>.to_f" => 1,
      "<int>.fdiv(<divisor>)" => 2, "<number>.fdiv(<number>)" => 1,
      "Math.sqrt(<magnitude>)" => 3, "Math.sqrt(<number>)" => 0.3,
      "<float>.clamp(-2.5, 10.0)" => 2, "<float>.clamp(<float>, <float>)" => 0.2,
      "<@float_tuple>.min" => 2, "<@float_tuple>.max" => 2, "<@float_tuple>.sum" => 1,
      "<@pair>[1]" => 1.5, "<@floats>[<index>]" => 12,
      "<@range>.sum(0.0) { |$i| <float i:int #{NO_JUMPS}> }" => 1, "<@mixed_tuple>.sum(<float>)" => 0.5,
      "<series>.reduce(<float>) { |$a, $i|\n  <float_body a:float i:int next:float break:float>\n}" => 2,
      **choices(:float, 1)
    }.freeze

    NUMBERS = {
      "<int>" => 3, "<float>" => 3, "<bool> ? <int> : <float>" => 10, "<maybe> || <float>" => 1,
      **each_of(%w[+ - *], 4) { "<number> #{_1} <number>" },
      "<number> % <divisor>" => 2, "<number> / <divisor>" => 2, "-(<number>)" => 1, "<number>.abs" => 1,
      "<number>.clamp(0, 7.5)" => 1, "<float>.clamp(-1, 1)" => 1,
      "<@mixed_tuple>.min" => 1.5, "<@mixed_tuple>.max" => 1.5, "<@mixed_tuple>.sum" => 1,
      "<@range>.sum { |$i| <number i:int #{NO_JUMPS}> }" => 1,
      "<range>.reduce(0) { |$a, $i| <number a:number i:int #{NO_JUMPS}> }" => 1,
      **choices(:number, 0.5)
    }.freeze

    BOOLS = {
      **each_of(%w[< <= > >= == !=], 4) { "<int> #{_1} <int>" },
      **each_of(%w[< <= > >= == !=], 1.5) { "<float> #{_1} <float>" },
      **each_of(%w[< <= > >= == !=], 1.5) { "<number> #{_1} <number>" },
      **each_of(%w[< >= ==], 0.7) { "<word> #{_1} <word>" },
      "<word> > <number>" => 0.7, "<int> <= <word>" => 0.5, "<int> % 3 == <bound>" => 4,
      **each_of(%w[even? odd?], 3) { "<int>.#{_1}" },
      **each_of(%w[zero? positive? negative? finite?], 1.2) { "<number>.#{_1}" },
      "<float>.nan?" => 1, "<int>.between?(<int>, <int>)" => 1.5, "<number>.between?(-3, <number>)" => 1,
      "<bool> && <bool>" => 8, "<bool> || <bool>" => 8, "!<bool>" => 4,
      **each_of(%w[& | ^ == !=], 0.6) { "<bool> #{_1} <bool>" },
      "!<maybe>" => 1, "<maybe>.nil?" => 1, "<maybe> == <int>" => 0.5, "!<number>" => 0.2,
      **each_of(%w[any? all?], 1.5) { "<series>.#{_1} { |$i| <bool i:int #{NO_JUMPS}> }" },
      "<range>.any? { |$i|\n  <bool_body i:int next:bool break:bool>\n}" => 1,
      # The last bits of these are not promised, but their signs, NaNs and errors are.
      "<inexact>.nan?" => 0.5, "<inexact> < 0" => 1,
      "<number>.even?" => 0.1, "<number>.nan?" => 0.1, "<maybe> < <int>" => 0.1, "<float> > <maybe>" => 0.1,
      **choices(:bool, 0.3)
    }.freeze

    WORDS = {
      "<wide> & 0xffffffffffffffff" => 8, "<wide> & MASK" => 5, "<wide> & <word>" => 1,
      "<word> ^ <word>" => 4, "<word> | <word>" => 1, "<word> >> (<int> & 63)" => 2, "<word> >> 31" => 2,
      "<word> ^ (<word> >> 29)" => 2, "<word> / (<word> | 1)" => 0.7, "<word> % (<word> | 1)" => 0.7,
      **choices(:word, 0.3)
    }.freeze

    EXPRESSIONS = {
      int: INTEGERS.merge(EXACT_INTEGERS, INTEGER_LOOPS, RISKY_INTEGERS),
      float: FLOATS, number: NUMBERS, bool: BOOLS, word: WORDS,
      wide: {
        **each_of(%w[+ - * *], 3) { "<wide> #{_1} <wide>" }, **each_of(%w[^ | &], 1) { "<wide> #{_1} <wide>" },
        "<wide> << (<int> % 70)" => 1, "<wide> << 13" => 1
      },
      maybe: {
        "(<int> if <bool>)" => 3, "<bool> ? nil : <int>" => 2, "<int>" => 1, "<maybe> && <int>" => 1,
        "<maybe> || <maybe>" => 1, "<number> <=> <number>" => 2, "<range>.min" => 1, "<range>.max" => 1,
        "<range>.reduce { |$a, $i| <int a:int i:int #{NO_JUMPS}> }" => 1,
        "case <int> & 3\nwhen 0 then <int>\nwhen 2 then <int>\nend" => 1
      },
      inexact: {
        **each_of(%w[exp sin cos tan atan tanh cbrt erf], 1) { "Math.#{_1}(<number>)" },
        **each_of(%w[log log2 log10], 1) { "Math.#{_1}(<magnitude>)" },
        **each_of(%w[log asin acosh], 0.3) { "Math.#{_1}(<number>)" },
        "Math.atan2(<number>, <number>)" => 1, "<float> ** <bound>" => 2, "<float> ** <float>" => 0.5
      },
      magnitude: { "<number>.abs" => 1 },
      divisor: {
        **each_of(%w[2 3 4 7 10 -1 -2 -3 64 1000003 4294967296], 1, &:itself), "<int> | 1" => 6, "<int>" => 1.5
      },
      modulus: {
        **each_of(%w[97 -11 1 1000000007 2305843009213693951 9223372036854775783], 1, &:itself), "<divisor>" => 2
      },
      shift: {
        **each_of(%w[0 1 3 8 -2], 1.5, &:itself), **each_of(%w[32 62 63 64 -64], 0.2, &:itself),
        "<int> & 7" => 4, "<int> % 9 - 4" => 2, "<int> % 141 - 70" => 0.7
      },
      exponent: { "2" => 5, "3" => 2, "0" => 0.5, "<int> & 3" => 3, "<int> % 66" => 0.3, "<int> % 9 - 1" => 0.3 },
      bound: { **each_of(%w[0 1 2 3 5], 0.7, &:itself), "<int> % 6" => 6, "<int> & 3" => 4, "<int> % 7 - 2" => 1 },
      index: { **each_of(%w[0 1 2 3 -1 -4], 1, &:itself), "<int> & 3" => 5, "<int> % 8 - 4" => 3, "<int>" => 0.2 },
      range: { "(0...<bound>)" => 3, "(1..<bound>)" => 3, "(<bound>..<bound>)" => 1, "(-2...<bound>)" => 1 },
      series: { "<range>" => 2, "<tuple>" => 1 },
      tuple: { "[<int>, <int>]" => 5, "[<int>, <int>, <int>]" => 3, "[3, -1, 4]" => 0.5, "<int_pair>" => 1,
               "<ints>" => 4 },
      float_tuple: { "[<float>, <float>]" => 3, "[<float>, <float>, <float>]" => 2, "<floats>" => 3 },
      mixed_tuple: { "[<number>, <number>]" => 3, "[<int>, <float>, <number>]" => 1, "<pair>" => 1 },
      int_pair: { "<int>.divmod(<divisor>)" => 3, "[<int>, <int>]" => 1 },
      pair: { "[<int>, <float>]" => 4, "<float>.divmod(<divisor>)" => 1, "<number>.divmod(<float>)" => 0.5,
              **choices(:pair, 0.3) }
    }.freeze
  end
end
