# frozen_string_literal: true

require "etc"
require "fileutils"
require "rbconfig"

# A copy of the checkout in build/sanitize/, built with a sanitizer. Tests find the libraries and the daemon beside
# themselves, so those of the copy run unchanged.
class Sanitizer
  include FileUtils

  COPIED = "{CMakeLists.txt,{bench,cmake,examples,exe,ext,ir,kernels,lib,proto,support,test,worker}/**/*}"
  BUILT = "lib/pararuby/native"

  attr_reader :root

  # `name` is a value of CMake's PARARUBY_SANITIZER.
  def initialize(name)
    @name = name
    @root = File.expand_path("build/sanitize/#{name}")
  end

  def build(*targets, definitions: {})
    copy_checkout
    definitions = { PARARUBY_SANITIZER: @name, PARARUBY_TESTS: "ON", PARARUBY_RUBIES: RbConfig.ruby,
                    PARARUBY_OUTPUT_DIR: "#{root}/#{BUILT}", CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit: "ON",
                    **definitions }
    system("cmake", "-S", root, "-B", "#{root}/build", "-G", "Ninja", *definitions.map { "-D#{_1.join("=")}" },
           out: File::NULL, exception: true)
    system("cmake", "--build", "#{root}/build", "--parallel", Etc.nprocessors.to_s, "--target", *targets,
           exception: true)
  end

  private

  # A file that has not changed keeps its time, and so is not compiled again.
  def copy_checkout
    files = sources(".")
    rm_f((sources(root) - files).map { File.join(root, _1) })
    files.each do |file|
      copy = File.join(root, file)
      next if File.exist?(copy) && identical?(file, copy)

      mkdir_p(File.dirname(copy))
      cp(file, copy)
    end
  end

  def sources(base) = Dir.glob(COPIED, base:).select { File.file?(File.join(base, _1)) && !_1.start_with?("#{BUILT}/") }
end
