# frozen_string_literal: true

namespace :lint do
  # FILES names files or folders, separated by spaces.
  chosen = ENV.fetch("FILES", "").split
  native_files = lambda do
    paths = chosen.empty? ? %w[bench ext ir kernels proto support test worker] : chosen
    paths.flat_map { File.directory?(_1) ? Dir[File.join(_1, "**/*.{cpp,h,cu,cuh}")] : _1 }
  end

  desc "Check the Ruby's style with RuboCop"
  task(:rubocop) { sh "bundle", "exec", "rubocop", *chosen }

  desc "Check lib/ against sig/ with Steep"
  task(:steep) { sh "bundle", "exec", "steep", "check", *chosen }

  desc "Check that every public method has a YARD comment, an example and a signature"
  task(:api) { sh "bundle", "exec", "ruby", "-Ilib", "rakelib/support/public_api.rb" }

  desc "Check the C++'s layout with clang-format"
  task(:format) { sh "clang-format", "--dry-run", "--Werror", *native_files.call, verbose: false }

  desc "Check the C++ with clang-tidy"
  task :tidy do
    require_relative "support/clang_tidy"
    abort "clang-tidy found problems" unless ClangTidy.new("build").pass?(native_files.call)
  end
end

desc "Run every linter"
task lint: %w[lint:rubocop lint:steep lint:api lint:format lint:tidy]
