# frozen_string_literal: true

require_relative "support/conda"

desc "Time ParaRuby beside its peers (ONLY=names PYTHON=one that has NumPy and Numba)"
task :bench do
  require_relative "../bench/runner"

  names = ENV.fetch("ONLY", "").split
  unknown = names - Runner::NAMES
  abort "There is no benchmark #{unknown.first}. There are: #{Runner::NAMES.join(" ")}" if unknown.any?

  $stdout.sync = true
  runner = Runner.new do
    ENV.fetch("PYTHON") do
      Conda.program("python", folder: "peers", packages: %w[python numpy numba],
                              instead: "set PYTHON to a Python that has NumPy and Numba")
    end
  end
  runner.run(names.empty? ? Runner::NAMES : names)
end
