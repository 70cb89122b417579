# frozen_string_literal: true

require "open3"
require "rbconfig"
require_relative "jobs"

# Runs test suites side by side, each in a process of its own.
module Suites
  Suite = Struct.new(:name, :command) do
    def with(variables) = Suite.new(name, ["env", *variables.map { _1.join("=") }, *command])
  end

  class << self
    # A folder of test/ is one suite, and so is a folder of test/native/.
    def names = Dir["test/*/**/*_test.rb", "test/native/*/*.cpp"].map { _1[%r{test/((native/)?[^/]+)}, 1] }.uniq

    def named(name, ruby: RbConfig.ruby, label: name)
      abort "There is no suite #{name}. There are: #{names.join(" ")}" unless names.include?(name)
      return minitest(label, Dir["test/#{name}/**/*_test.rb"], ruby:) unless name.start_with?("native/")

      Suite.new(label, %W[ctest --test-dir build --output-on-failure --no-tests=error -R ^#{File.basename(name)}$])
    end

    def minitest(label, files, ruby: RbConfig.ruby)
      Suite.new(label, [ruby, "-Ilib", "-Itest", "-e", "require File.expand_path(ARGV.shift) while ARGV.any?", *files])
    end

    # With a network, mounts and processes of its own. It needs root.
    def in_namespaces(suite)
      Suite.new(suite.name, %w[unshare --net --mount --uts --pid --fork --kill-child --mount-proc] + suite.command)
    end

    def run(suites)
      failed = suites.zip(Jobs.map(suites) { pass?(_1) }).reject(&:last).map { _1.first.name }
      abort "Failed: #{failed.join(", ")}" if failed.any?
    end

    def pass?(suite)
      started = Time.now
      output, status = Open3.capture2e(*suite.command)
      heading = "#{status.success? ? "ok" : "FAILED"} #{suite.name} (#{(Time.now - started).round} s)"
      puts status.success? ? "#{heading} #{output.scrub[/^\d+ runs, .*/]}" : "#{heading}\n#{output}"
      $stdout.flush
      status.success?
    end
  end
end
