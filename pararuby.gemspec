# frozen_string_literal: true

require_relative "lib/pararuby/version"

Gem::Specification.new do |spec|
  spec.name = "pararuby"
  spec.version = ParaRuby::VERSION
  spec.authors = ["The ParaRuby contributors"]
  spec.license = "MIT"
  spec.summary = "Runs ordinary Ruby blocks over large arrays as vectorised native kernels"
  spec.description = "ParaRuby compiles a Ruby block and runs it on every CPU core and CUDA GPU at once, in this " \
                     "process or on worker daemons. A block gives what plain Ruby gives, or it raises."
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.required_ruby_version = ">= 3.1"
  # `rake gem:prebuilt` makes a gem that needs none of these.
  spec.requirements = ["Linux", "a C++20 compiler, also at run time", "CMake", "gRPC", "Protocol Buffers", "oneTBB",
                       "Highway", "OpenSSL", "CLI11", "spdlog", "prometheus-cpp", "OpenBLAS, for matmul and solve"]

  patterns = %w[{cmake,deploy,docs,examples,exe,ext,ir,kernels,proto,sig,support,worker}/**/*
                lib/**/*.rb .yardopts CMakeLists.txt LICENSE *.md]
  spec.files = Dir.glob(patterns, base: __dir__).select { File.file?(File.join(__dir__, _1)) }
  spec.extensions = ["ext/pararuby/extconf.rb"]
  spec.bindir = "exe"
  spec.executables = ["pararuby"]
end
