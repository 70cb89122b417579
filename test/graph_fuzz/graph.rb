# frozen_string_literal: true

require_relative "script"

module GraphFuzz
  # One call, with any that prepare its operands.
  #
  # seed         decides its blocks, axes and dtypes, and names the step
  # operation    the name of its row in Operations
  # input        the seed of the step that gives its operand, or nil for a source
  # other        the same for a second operand, should it need one; nil for new data
  # dtype, rank  of its result
  # afterwards   :compute to compute the result at once, :look to read it even if later steps use it, :free, or nil
  Step = Struct.new(:seed, :operation, :input, :other, :dtype, :rank, :afterwards, keyword_init: true) do
    def with(**changes) = self.class.new(**to_h, **changes)
  end

  # A structure, which is the steps, and one draw of shapes, arguments and data for it.
  #
  # size       about how many elements its sources have
  # seed       decides the draw
  # edgy       whether the data has extreme values
  # placement  how the daemons share its work; see Backends
  Graph = Struct.new(:steps, :size, :seed, :edgy, :placement, keyword_init: true) do # rubocop:disable Lint/StructNewOverride
    def with(**changes) = self.class.new(**to_h, **changes)

    # The same for two graphs that differ only in their draws, their blocks or their axes.
    def outline
      places = steps.map(&:seed)
      steps.map { [_1.operation, places.index(_1.input), _1.dtype, _1.rank] }
    end

    def to_s = Script.new(self).to_s
  end
end
