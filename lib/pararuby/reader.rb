# frozen_string_literal: true

require_relative "reader/advice"
require_relative "reader/bytecode"
require_relative "reader/calls"
require_relative "reader/captures"
require_relative "reader/code"
require_relative "reader/core_methods"
require_relative "reader/frame"
require_relative "reader/known"
require_relative "reader/library_calls"
require_relative "reader/parameters"
require_relative "reader/program"
require_relative "reader/quirks"
require_relative "reader/references"
require_relative "reader/rows"
require_relative "reader/scope"
require_relative "reader/stack"
require_relative "reader/translation"

module ParaRuby
  # Reads a block's bytecode into a program for the compiler, resolving every Ruby object on the way.
  # A block is translated once; later calls only read what it captures.
  module Reader
    # A translated block, and what it captures as of this call.
    Closure = Struct.new(:block, :captures)

    # Something a block cannot contain. Whoever knows the line turns it into a CompileError.
    class Unsupported < StandardError; end

    # Translations kept for one block. It needs several if the objects or helpers it uses change.
    VARIANTS = 16

    @without_code = {}

    class << self
      def read(block)
        callable = References.unwrap(block)
        variants = variants_of(callable)
        place = -1
        while (variant = variants[place += 1])
          captures = variant.last.replay(callable)
          return Closure.new(variant.first, captures) if captures
        end
        translate(callable, variants)
      end

      # A matrix yields scalars where its nested Arrays would yield rows, so a block that takes its argument apart would
      # give another answer than it does in Ruby. `alone` says that nothing is yielded beside the element.
      # `positions` are the parameters that take elements.
      def refuse_rows(block, array, alone: true, positions: [0])
        return unless Native.rows?(array)

        code = Code.of(References.unwrap(block))
        return unless code
        return unless positions.intersect?(code.row_positions) || (alone && code.takes_several?(lambda: block.lambda?))

        raise Site.fetch(Site.id(code.path, code.line, :block)).compile_error(Advice::ROWS)
      end

      private

      # A Symbol or a core Method has no line of its own, so its errors name the call that took it.
      def variants_of(callable)
        code = Code.of(callable) unless callable.is_a?(Symbol)
        return code.variants if code && !code.core?

        @without_code[[References.fingerprint(callable), Site.of_caller(:block)]] ||= []
      end

      def translate(callable, variants)
        translation = Translation.new(callable)
        native = Native::Block.new(translation.run)
        variants.unshift([native, translation.references])
        variants.pop if variants.size > VARIANTS
        Closure.new(native, translation.captures)
      end
    end
  end
end
