# frozen_string_literal: true

namespace :fuzz do
  desc "Compare ParaRuby with Ruby on random graphs of arrays " \
       "(COUNT=1000 SEED=first JOBS=cores SHRINK=3 BACKEND=embedded|daemons|gpu ONLY=names WITHOUT=names)"
  task :graphs do
    require "etc"
    require_relative "../test/graph_fuzz/campaign"

    first = Integer(ENV.fetch("SEED") { rand(10**7) * GraphFuzz::Generator::DRAWS })
    seeds = first...(first + Integer(ENV.fetch("COUNT", 1000)))
    backend = ENV.fetch("BACKEND", "embedded")
    only, without = %w[ONLY WITHOUT].map { ENV.fetch(_1, "").split(/[ ,]+/).map(&:to_sym) }
    $stdout.sync = true
    puts "Seeds #{seeds.min} to #{seeds.max}, #{backend}, Ruby #{RUBY_VERSION}"
    campaign = GraphFuzz::Campaign.new(seeds, backend:, operations: GraphFuzz::Operations.names(only:, without:),
                                              jobs: Integer(ENV.fetch("JOBS", Etc.nprocessors)),
                                              shrink: Integer(ENV.fetch("SHRINK", 3)))
    problems = campaign.run.problems
    abort "Failed: #{problems.join("; ")}" if problems.any?
  end
end
