# frozen_string_literal: true

require_relative "support/suites"

namespace :test do
  desc "Run the examples, here and on a cluster, and the snippets and links of the manual and YARD (needs root)"
  task :manual do
    Suites.run([Suites.minitest("examples", ["test/manual/examples.rb"]),
                Suites.minitest("links", ["test/manual/links.rb"]),
                Suites.in_namespaces(Suites.minitest("snippets", ["test/manual/snippets.rb"]))])
  end
end
