# frozen_string_literal: true

module ParaRuby
  module Reader
    # Copies a captured value into the form that the engine takes.
    module Captures
      INTEGERS = (-(2**63)...(2**64))
      SIGNED_LIMIT = 2**63

      class << self
        def convert(value, site, core_methods)
          return value if value.is_a?(Float)

          case value
          when Integer then value.bit_length < 64 ? value : integer(value, site)
          when String then [:string, ParaRuby.from_binary(value, dtype: :uint8, shape: [value.bytesize])]
          when Array then array(plain(value, site, core_methods), site)
          else value
          end
        end

        private

        def integer(value, site)
          return value if INTEGERS.cover?(value)

          place = Site.fetch(site)
          raise RangeError, "#{place.path}:#{place.line}: `#{place.name}` is #{value}, which does not fit in 64 bits"
        end

        def plain(array, site, core_methods)
          name = core_methods.overridden_by(array)
          return array unless name

          place = Site.fetch(site)
          raise place.compile_error("`#{place.name}` has a `#{name}` that is not Ruby's own; capture a plain Array")
        end

        def array(value, site)
          numbers = value.first.is_a?(Array) ? value.flatten : value
          return mixed(value) if numbers.any?(Float) && numbers.any?(Integer)

          unsigned = numbers.all?(Integer) && (numbers.max || 0) >= SIGNED_LIMIT
          [:ruby_array, unsigned ? ParaRuby.array(value, dtype: :uint64) : ParaRuby.array(value)]
        rescue TypeError, ArgumentError, ShapeError => e
          place = Site.fetch(site)
          raise place.compile_error("`#{place.name}` must hold numbers, or rows of one length: #{e.message}")
        end

        # Each element stays what it is, since 1 / 2 and 1.0 / 2 differ.
        def mixed(value)
          floats = ParaRuby.array(value, dtype: :float64)
          numbers = value.flatten
          flags = ParaRuby.array(numbers.map { |number| number.is_a?(Integer) })
          integers = ParaRuby.array(numbers.map { |number| number.is_a?(Float) ? 0 : number })
          [:mixed_ruby_array, flags.zip(integers, floats.flatten).reshape(*floats.shape)]
        end
      end
    end
  end
end
