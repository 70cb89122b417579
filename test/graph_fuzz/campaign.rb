# frozen_string_literal: true

require_relative "../fuzz/campaign"
require_relative "backends"
require_relative "generator"
require_relative "shrinker"
require_relative "tally"

module GraphFuzz
  # Compares ParaRuby with Ruby on the graphs of some seeds.
  class Campaign < Fuzz::Campaign
    CHILD = File.expand_path("child.rb", __dir__)

    # `env` is for the processes that run the graphs.
    def initialize(seeds, backend: "embedded", operations: Operations.names, env: {}, **options)
      super(seeds, **options)
      placements = Backends::PLACEMENTS.fetch(backend) { raise ArgumentError, "there is no back end #{backend}" }
      @generator = Generator.new(operations, placements)
      @backend = backend
      @env = env
    end

    private

    def program(seed) = @generator.graph(seed)
    def tally_of(verdicts) = Tally.new(verdicts, @generator)
    def shrinker = Shrinker

    # One process takes all the draws of a structure, or several would compile its kernels at once.
    def batch_of(seed) = seed / Generator::DRAWS

    # A sandbox ends with SIGKILL, so the files of its daemons go where the campaign will remove them.
    def sandbox(cache, &)
      Fuzz::Sandbox.open(cache, child: CHILD, env: { "BACKEND" => @backend, "TMPDIR" => cache, **@env }, &)
    end

    def script(graph)
      return %(require "pararuby"\n#{graph}) if @backend == "embedded"

      <<~RUBY
        require "./test/graph_fuzz/backends"
        GraphFuzz::Backends.enter(#{@backend.inspect}, #{graph.placement.inspect})
        #{graph}
      RUBY
    end
  end
end
