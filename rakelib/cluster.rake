# frozen_string_literal: true

require_relative "support/conda"

namespace :bench do
  desc "Time daemons beside Dask and bare gRPC, and what they cost a client (PYTHON= ONLY= SCALE=0.05 DOCS=1)"
  task :cluster do
    require_relative "../bench/runner"

    scale = Float(ENV.fetch("SCALE", "1"), exception: false)
    abort "SCALE must be above 0 and at most 1, not #{ENV.fetch("SCALE")}" unless scale&.positive? && scale <= 1
    python = ENV.fetch("PYTHON") do
      Conda.program("python", folder: "dask", packages: %w[python numpy numba dask-core distributed],
                              instead: "set PYTHON to a Python that has Dask distributed and Numba")
    end
    log = IO.popen(%w[cmake --build build --target cluster_bare_stream cluster_virtual_time], &:read)
    abort "The benchmark's programs did not build:\n#{log}" unless Process.last_status.success?

    warn "Timing for about two minutes. Leave the machine alone."
    page = ("docs/internals/cluster_benchmarks.md" if ENV["DOCS"] == "1")
    Dir.mktmpdir("pararuby-cache") do |cache|
      environment = Runner::UNSET.merge("PARARUBY_CACHE_DIR" => cache)
      abort unless system(environment, *Runner::RUBY, "bench/cluster/run.rb", python, scale.to_s, *page)
    end
  end
end
