# frozen_string_literal: true

require "json"
require "open3"
require "shellwords"
require "tmpdir"
require_relative "jobs"
require_relative "prebuilt_gem"

# Runs clang-tidy with the build's own flags. Nearly all its time goes on the system and protocol
# headers, about ten seconds for each translation unit, so a folder's files are read as one unit.
class ClangTidy
  # A precompiled header of GCC's means nothing to Clang.
  PRECOMPILED_HEADER = / -Winvalid-pch| -Xclang \S+| -include \S+cmake_pch\.hxx/
  GCC_ONLY = "-Wno-subobject-linkage"
  # Kernels are not part of the build. They are compiled at run time, on top of one of these layers.
  KERNEL_LAYERS = { "kernels/cpu/portable.h" => "x86-64", "kernels/cpu/avx2.h" => "x86-64-v3",
                    "kernels/cpu/avx512.h" => "x86-64-v4" }.freeze

  CUDA_PRELUDE = "test/cuda_driver/prelude/prelude.h"

  Unit = Struct.new(:files, :flags)

  def initialize(build)
    entries = JSON.parse(File.read(File.join(build, "compile_commands.json")))
    @commands = entries.flat_map { sources_in(_1["file"]).product([_1["command"]]) }.to_h
  end

  # Prints what it finds in the files, and in the headers they include. True if that is nothing.
  def pass?(files)
    kernels, others = files.partition { _1.start_with?("kernels/") }
    for_cuda, for_cpu = kernels.partition { _1.start_with?("kernels/cuda/", "kernels/raw/") }
    units = source_units(others.grep(/\.cpp\z/)) + kernel_units(for_cpu) + cuda_units(for_cuda)
    Jobs.map(units.sort_by { -_1.files.size }) { clean?(_1) }.all?
  end

  private

  # One of CMake's units only includes other files.
  def sources_in(file) = file.include?("/Unity/") ? File.read(file).scan(/^#include "(.+)"/).flatten : [file]

  def source_units(files)
    files.group_by { [File.dirname(_1), flags(_1)] }.map { |(_, flags), group| Unit.new(group, flags) }
  end

  def kernel_units(files)
    return [] if files.empty?

    KERNEL_LAYERS.map do |layer, processor|
      flags = %W[--target=x86_64-linux-gnu -march=#{processor} -std=c++20 -I#{Dir.pwd}]
      Unit.new([layer, *files - KERNEL_LAYERS.keys], flags)
    end
  end

  # The test driver's prelude stands in for what NVRTC declares.
  def cuda_units(files)
    files.empty? ? [] : [Unit.new(files, %W[-std=c++20 -I#{Dir.pwd} -D__CUDA_ARCH__=900 -include #{CUDA_PRELUDE}])]
  end

  def flags(file)
    return ["-std=c++20", "-isystem", "#{PrebuiltGem::LLVM}/include"] if file.start_with?("worker/cpu/clang/")

    command = @commands.fetch(File.expand_path(file)) { abort "#{file} is not in the build: run bin/setup" }
    command.gsub(PRECOMPILED_HEADER, "").sub(/ -o \S+ -c \S+\z/, "").shellsplit.drop(1) - [GCC_ONLY]
  end

  def clean?(unit)
    # Two files may each have a private name that the other has too. The compiler finds that out far sooner.
    if unit.files.grep(/\.cpp\z/).size > 1 && !parses?(unit)
      halves = unit.files.each_slice((unit.files.size + 1) / 2)
      return halves.map { clean?(Unit.new(_1, unit.flags)) }.all?
    end

    output, status = run(unit) { ["clang-tidy", "--quiet", "--config-file=.clang-tidy", _1, "--"] }
    puts output.gsub(/^\d+ warnings?.* generated\.\n/, "") unless status.success?
    status.success?
  end

  def parses?(unit) = run(unit) { ["clang++", "-fsyntax-only", "-w", "-Wfatal-errors", _1] }.last.success?

  # The block gives the command for the unit's one source.
  def run(unit)
    Dir.mktmpdir("clang-tidy") do |folder|
      source = File.join(folder, "unit.cpp")
      File.write(source, unit.files.map { "#include \"#{File.expand_path(_1)}\"  // NOLINT\n" }.join)
      Open3.capture2e(*yield(source), *unit.flags)
    end
  end
end
