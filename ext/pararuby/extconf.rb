# frozen_string_literal: true

# CMake does the build. This checks for what it needs, and writes the Makefile that RubyGems runs.
require "etc"
require "open3"
require "rbconfig"

# By Debian's package: the name that pkg-config knows, and the oldest version that will do.
LIBRARIES = {
  "libprotobuf-dev" => %w[protobuf 3.21], "libgrpc++-dev" => %w[grpc++ 1.51], "libtbb-dev" => %w[tbb 2021.6],
  "libssl-dev" => %w[openssl 3.0], "libcli11-dev" => %w[CLI11 2.1], "libspdlog-dev" => %w[spdlog 1.9],
  "libhwy-dev" => %w[libhwy-contrib 1.0], "prometheus-cpp-dev" => %w[prometheus-cpp-pull 1.0],
  "libabsl-dev" => %w[absl_inlined_vector 20220623]
}.freeze
PROGRAMS = { "make" => "make", "protobuf-compiler" => "protoc", "protobuf-compiler-grpc" => "grpc_cpp_plugin" }.freeze

# Nil if the command is missing or fails.
def output_of(*command)
  output, _, status = Open3.capture3(*command)
  output if status.success?
rescue SystemCallError
  nil
end

def version_of(*command) = output_of(*command)&.slice(/\d+(\.\d+)*/)

# What to say of a package that is missing or too old, or nil.
def shortfall(package, found, least)
  return "#{package} #{least} or later" unless found

  "#{package} #{least} or later (this is #{found})" if Gem::Version.new(found) < Gem::Version.new(least)
end

def compiler_shortfall
  macros = output_of("sh", "-c", "${CXX:-c++} -x c++ -dM -E /dev/null").to_s
  return shortfall("clang", macros[/__clang_major__ (\d+)/, 1], "14") if macros.include?("__clang__")

  shortfall("g++", macros[/__GNUC__ (\d+)/, 1], "11")
end

def library_shortfalls
  return ["pkg-config, which finds #{LIBRARIES.keys.join(" ")}"] unless output_of("pkg-config", "--version")

  LIBRARIES.map { |package, (name, least)| shortfall(package, version_of("pkg-config", "--modversion", name), least) }
end

# Etc.nprocessors does not know of a container's quota, and a compiler for each of its host's cores may not fit in it.
def jobs
  files = Dir["/sys/fs/cgroup/{cpu.max,cpu/cpu.cfs_quota_us,cpu/cpu.cfs_period_us}"]
  quota, period = files.flat_map { |file| File.read(file).split.map(&:to_f) }
  quota&.positive? ? [(quota / period).ceil, Etc.nprocessors].min : Etc.nprocessors
end

unless RUBY_ENGINE == "ruby" && RUBY_PLATFORM.match?(/\A(x86_64|aarch64)-.*linux(-gnu)?\z/)
  abort "ParaRuby needs CRuby on x86-64 or ARM64 Linux with glibc, and this is #{RUBY_ENGINE} on #{RUBY_PLATFORM}."
end

lacking = [compiler_shortfall, shortfall("cmake", version_of("cmake", "--version"), "3.22"),
           ("ruby-dev" unless File.exist?(File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby.h"))),
           *PROGRAMS.reject { |_, program| output_of("sh", "-c", "command -v #{program}") }.keys,
           *library_shortfalls].compact
abort <<~TEXT if lacking.any?
  ParaRuby cannot be built without these Debian packages, or their equivalents:
    #{lacking.join("\n  ")}
  Debian 12 and Ubuntu 24.04 have them all; earlier releases do not.
TEXT

root = File.expand_path("../..", __dir__)
configured = system("cmake", "-S", root, "-B", "build", "-DPARARUBY_RUBIES=#{RbConfig.ruby}",
                    "-DPARARUBY_OUTPUT_DIR=#{root}/lib/pararuby/native")
abort "CMake could not configure ParaRuby; its messages are above." unless configured

# The build writes straight to lib/, so installing only clears away the object files.
File.write("Makefile", <<~MAKE)
  .PHONY: all install clean
  all:
  \tcmake --build build --parallel #{jobs}
  install:
  \trm -rf build
  clean:
MAKE
