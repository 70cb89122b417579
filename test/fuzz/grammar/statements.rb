# frozen_string_literal: true

module Fuzz
  module Grammar
    DECLARATIONS = {
      int: { "$v:int = <int>" => 1 },
      float: { "$v:float = <float>" => 1 },
      number: { "$v:number = <number>" => 1 },
      bool: { "$v:bool = <bool>" => 1 },
      word: { "$v:word = <word>" => 1 },
      pair: { "$v:pair = <pair>" => 1 },
      maybe: { "$v:maybe = <maybe>" => 2, "$v:maybe = <int> if <bool>" => 1 },
      ints: { "$v:ints = Array.new(4, <int>)" => 3, "$v:ints = [<int>, <int>, 0, <int>]" => 1 },
      floats: { "$v:floats = Array.new(4, <float>)" => 3, "$v:floats = [<float>, 0.5, <float>, 1.0]" => 1 }
    }.freeze

    ASSIGNMENTS = {
      "$v:int = <int>" => 4, "$v:float = <float>" => 2,
      **DECLARATIONS.except(:int, :float).values.flat_map(&:keys).to_h { [_1, 0.5] },
      "<int_target> = <int>" => 12, "<update>" => 18,
      **each_of(%w[float number bool word maybe pair], 8) { "<#{_1}_target> = <#{_1}>" },
      **each_of(%w[+ - * /], 2) { "<float_target> #{_1}= <number>" },
      "<word_target> ^= <word>" => 4, "<maybe_target> ||= <int>" => 4, "<bool_target> &&= <bool>" => 2,
      "<int_target> = <int> if <bool>" => 3, "<number_target> = <float> unless <bool>" => 4,
      "$a:int = $b:int = <int>" => 0.5, "$a:int, $b:float = <pair>" => 1, "$a:int, $b:int = <int_pair>" => 1.5,
      "<int_target>, <int_target> = <int>, <int>" => 4, "<float_target>, <int_target> = <float>, <int>" => 3,
      "<int_target>, <float_target> = <pair>" => 1, "$a:int, $b:int, $c:maybe = <int_pair>" => 0.2,
      "($a:int, $b:float), $c:number = <pair>, <number>" => 0.7, "$a:int, $b:int = <tuple>" => 0.5,
      "<@ints>[<index>] = <int>" => 14, "<@floats>[<index>] = <float>" => 14, "<@floats>[<index>] += <float>" => 5,
      "<@ints>[<index>], <@ints>[<index>] = <int>, <int>" => 3,
      "$v:ints = <ints>" => 5, "$v:floats = <floats>" => 4, "<int>" => 0.5
    }.freeze

    BRANCHES = {
      "if <condition>\n  <body>\nend" => 8,
      "if <condition>\n  <body>\nelse\n  <body>\nend" => 8,
      "unless <condition>\n  <body>\nend" => 2,
      "if <condition>\n  <body>\nelsif <condition>\n  <body>\nelse\n  <body>\nend" => 3,
      "case <int> % 4\nwhen 0\n  <body>\nwhen 1, 2\n  <body>\nend" => 2,
      "case <int>\nwhen <int>\n  <body>\nwhen <range>, 50..99\n  <body>\nelse\n  <body>\nend" => 1.5,
      "case <number>\nwhen 0, 1\n  <body>\nwhen 2.0...9.5\n  <body>\nend" => 1,
      "case\nwhen <bool>\n  <body>\nwhen <bool>, <bool>\n  <body>\nend" => 1,
      "<jump> if <condition>" => 14, "<jump> unless <bool>" => 3, "<bool> and <jump>" => 1,
      "if <bool>\n  <body>\n  <jump>\nend" => 4,
      "if <bool>\n  <body>\nelse\n  <jump>\nend" => 1,
      **each_of(%w[ArgumentError KeyError RangeError], 0.3) { "raise #{_1}, \"planted\" if <bool> && <int> % 5 == 1" }
    }.freeze

    # A counter moves before the body does, so that `next` cannot skip it.
    counted = "  $n += 1\n  <body n:int #{LOOP}>\n"
    bound = "<bound #{NO_JUMPS}>"
    test = "<bool n:int #{NO_JUMPS}>"
    each = "do |$i|\n  <body i:int #{LOOP}>\nend"
    LOOPS = {
      "$n = 0\nwhile $n < #{bound}\n#{counted}end" => 4,
      "$n = 0\nwhile $n < 6 && #{test}\n#{counted}end" => 4,
      "$n = 0\nuntil $n >= 5 || #{test}\n#{counted}end" => 2,
      "$n = 0\nbegin\n#{counted}end while $n < #{bound}" => 1.5,
      "$n = 0\nbegin\n#{counted}end until $n > 3 || #{test}" => 0.7,
      "$n = 0\nwhile true\n  break if $n > #{bound}\n#{counted}end" => 1.5,
      "$n = 0\nloop do\n  break if $n >= #{bound}\n#{counted}end" => 2,
      "$n = 0\n$v:int = loop do\n  $n += 1\n  break <int n:int #{NO_JUMPS}> if $n > #{bound}\n  " \
      "<body n:int next:void break:int>\nend" => 1.5,
      "$n = 0\n$v:maybe = while ($n += 1) < #{bound}\n  <body n:int next:void break:int>\nend" => 1,
      "$v:int = <bound>.times do |$i|\n  <body i:int next:void break:int>\nend" => 1,
      "for $i in <series>\n  <body i:int #{LOOP}>\nend" => 3,
      "<bound>.times #{each}" => 5, "<bound>.times do\n  <body #{LOOP}>\nend" => 1,
      "<bound>.upto(<bound>) #{each}" => 2, "<bound>.downto(-1) #{each}" => 2,
      "-3.step(<bound>, 2) #{each}" => 1, "<bound>.step(-4, -3) #{each}" => 1,
      "1.step(<bound>, <int> % 5 - 2 | 1) #{each}" => 0.7, "<range>.step(2) #{each}" => 0.7,
      "9223372036854775805.upto(9223372036854775807) #{each}" => 0.1,
      "-9223372036854775803.step(-9223372036854775808, -4) #{each}" => 0.1,
      "0.5.step(<bound>, 0.9) do |$f|\n  <body f:float #{LOOP}>\nend" => 0.7,
      "<series>.each #{each}" => 4,
      "<mixed_tuple>.each do |$m|\n  <body m:number #{LOOP}>\nend" => 0.7,
      "[<pair>, <pair>].each do |$i, $f|\n  <body i:int f:float #{LOOP}>\nend" => 0.7
    }.freeze

    STATEMENTS = {
      statement: ASSIGNMENTS.merge(BRANCHES, LOOPS),
      condition: { "<bool>" => 20, "<maybe>" => 2, "<number>" => 0.3, "<maybe> && <bool>" => 0.5 },
      update: {
        "<int_target> += <int>" => 8, "<int_target> -= <int>" => 3, "<int_target> *= <bound>" => 1,
        "<int_target> ^= <int>" => 2, "<int_target> /= <divisor>" => 1, "<int_target> %= <divisor>" => 1,
        "<int_target> >>= <shift>" => 0.5, "<@ints>[<index>] += <int>" => 6,
        "<number_target> += <number>" => 6, "<number_target> *= <number>" => 2
      }
    }.freeze
  end
end
