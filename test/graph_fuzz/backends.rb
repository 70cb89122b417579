# frozen_string_literal: true

module GraphFuzz
  # Where graphs run. On daemons they take turns at three placements:
  #
  # :planned    The partitioner decides everything. It spreads a small pass only if that has a loop whose cost it does
  #             not know, so each graph gets a new connection, which knows none.
  # :scattered  The same, but data from Ruby already lies on all the workers in uneven chunks.
  # :even       Every pass is shared, however short. This alone does not ask the partitioner.
  module Backends
    PLACEMENTS = { "embedded" => [nil], "gpu" => [nil], "daemons" => %i[planned scattered even] }.freeze
    WORKERS = 3

    class << self
      # Puts the back end in force for the next graph.
      def enter(name, placement = nil)
        require_relative "../support/gpu" if name == "gpu"
        require "pararuby"
        ParaRuby.configure(device: :gpu) if name == "gpu"
        return unless name == "daemons"

        cluster = daemons.connect
        Daemons.share_evenly(cluster) if placement == :even
      end

      # It is left out of any profile, which then shows only what the partitioner decided.
      def scatter(array)
        copy = array.map(dtype: array.dtype, &:itself)
        policy = ParaRuby.const_get(:Native)::Testing.in_pieces(WORKERS + 1)
        ParaRuby.const_get(:Settings).with({ policy:, recorders: [] }) { copy }
      end

      private

      def daemons
        require_relative "../support/daemons"
        @daemons ||= Daemons.new(WORKERS).tap { |all| at_exit { all.stop } }
      end
    end
  end
end
