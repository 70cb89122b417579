# frozen_string_literal: true

# The process in a Sandbox. It answers each Graph with a Verdict, which if they agree has a digest of the script as
# its `detail`, and counts for the Tally as its `elements`.
require "digest"
require_relative "../fuzz/sandbox"
require_relative "backends"
require_relative "comparison"

backend = ENV.fetch("BACKEND")
GraphFuzz::Backends.enter(backend)
Fuzz::Sandbox.serve do |graph, compiled|
  compiled.call
  script = GraphFuzz::Script.new(graph)
  GraphFuzz::Backends.enter(backend, graph.placement)
  kind = detail = nil
  profile = ParaRuby.profile { (kind, detail = GraphFuzz::Comparison.new(script).judge).then { nil } }
  next Fuzz::Verdict.new(kind, detail) if detail

  workers = profile.devices.select { _1.elements.positive? }.map(&:worker).uniq.size
  counts = { kind => 1, steps: graph.steps.size, left_out: graph.steps.size - script.operations.size,
             skipped: script.operations.size < 2 ? 1 : 0, compilations: profile.compilations,
             [:placed, graph.placement] => 1, [:spread, graph.placement] => workers > 1 ? 1 : 0 }
  script.operations.each { counts[[:ran, _1]] = 1 }
  Fuzz::Verdict.new(:agreed, Digest::SHA256.hexdigest(script.source), counts)
end
