# frozen_string_literal: true

desc "Compare ParaRuby with Ruby on random blocks (COUNT=1000 SEED=first JOBS=cores SHRINK=3 DEVICE=gpu)"
task :fuzz do
  require "etc"
  require_relative "../test/fuzz/campaign"

  first = Integer(ENV.fetch("SEED") { rand(10**9) })
  seeds = first...(first + Integer(ENV.fetch("COUNT", 1000)))
  $stdout.sync = true
  puts "Seeds #{seeds.min} to #{seeds.max}, Ruby #{RUBY_VERSION}"
  campaign = Fuzz::Campaign.new(seeds, jobs: Integer(ENV.fetch("JOBS", Etc.nprocessors)),
                                       shrink: Integer(ENV.fetch("SHRINK", 3)))
  problems = campaign.run.problems
  abort "Failed: #{problems.join("; ")}" if problems.any?
end
