# frozen_string_literal: true

module Fuzz
  # What programs are made of. Each type has templates, with weights. In a template:
  #
  #   <int>               any expression of that type
  #   <@tuple>            the same, as the receiver of a call that ParaRuby documents a difference for
  #   <int_literal>       a number from Values
  #   <body>, <int_body>  statements; the second ends in a value of that type
  #   <body i:int>        $i can be read in there
  #   <body next:void>    what `next` or `break` takes in there: a type, void, or none if it is barred
  #   $i                  a new name
  #   $v:int              a new local, which the statements after this one may read and assign
  #
  # A `number` is an Integer on some paths and a Float on others, a `maybe` is an Integer or nil, and
  # a `word` is in 0...2**64. Every loop ends after a few passes, whatever is put into it.
  module Grammar
    LOOP = "next:void break:void"
    NO_JUMPS = "next:none break:none"
  end
end

require_relative "grammar/expressions"
require_relative "grammar/statements"
