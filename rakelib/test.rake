# frozen_string_literal: true

require_relative "support/conda"
require_relative "support/suites"

desc "Run the GoogleTest and Minitest suites on what bin/setup built (SUITES=folders of test/)"
task :test do
  chosen = ENV.fetch("SUITES", "").split
  # The slowest go first, so that the cores finish together.
  names = chosen.empty? ? %w[primitives cluster arrays gpu] | Suites.names : chosen
  Suites.run(names.map { Suites.named(_1) })
end

namespace :test do
  desc "Build for Ruby 3.2, 3.3, 3.4 and 4.0 and test what depends on the version (RUBIES=executables)"
  task :rubies do
    rubies = ENV.fetch("RUBIES", "").split
    rubies = %w[3.2 3.3 3.4 4.0].map { Conda.ruby(_1) } if rubies.empty?
    rubies.each { sh({ "RUBY" => _1 }, "bin/setup") }
    ENV["TEST_BACKENDS"] = "embedded"
    suites = %w[fuzz language runtime hosts].product(rubies)
    Suites.run(suites.map { |name, ruby| Suites.named(name, ruby:, label: "#{name} on #{ruby}") })
  end

  desc "On the CUDA test driver: the behavioural suites (SUITES=folders of test/) and 100 random blocks"
  task :gpu do
    ENV.update("TEST_BACKENDS" => "gpu", "DEVICE" => "gpu")
    names = ENV.fetch("SUITES", "primitives language arrays").split
    Suites.run(names.map { Suites.named(_1, label: "#{_1} on the GPU") })
    sh RbConfig.ruby, "-S", "rake", "fuzz", "SEED=0", "COUNT=100"
  end

  desc "On the CUDA test driver: every primitive at every split, and with a failure at each call in turn"
  task(:split) { Suites.run([Suites.minitest("splits and failures", ["test/gpu/full_matrix.rb"])]) }
end
