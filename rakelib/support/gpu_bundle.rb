# frozen_string_literal: true

require "fileutils"
require "open3"
require "pathname"
require "rbconfig"
require "tmpdir"

# The built checkout, this Ruby, and the shared libraries of both, in an archive that runs wherever it is unpacked.
class GpuBundle
  NAME = "pararuby-gpu"
  LARGEST = 50 * 2**20
  PROJECT = "{Rakefile,LICENSE,README.md,{bench,docs,examples,exe,lib,rakelib,test}/**/*}"
  TEST_DRIVER = "build/test/cuda_driver/{*.so*,prelude/*}"
  REFERENCE_LIBRARIES = "/usr/lib/*/{blas/libblas,lapack/liblapack}.so.3" # for test/linalg/netlib.rb
  RUBY_FEATURES = %w[rubygems rake minitest].freeze
  # These are loaded at run time, so ldd does not list them.
  LOADED_LIBRARIES = %w[libopenblas.so.0].freeze
  # The host's own must be used, since its NVIDIA driver and the kernels that its g++ compiles rely on them.
  HOST_LIBRARIES = /\A(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|stdc\+\+|gcc_s))\.so/

  # Gives the archive's path.
  def self.write(folder)
    FileUtils.mkdir_p(folder)
    archive = File.join(folder, "#{NAME}.tar.gz")
    Dir.mktmpdir(NAME) do |parent|
      new(File.join(parent, NAME)).fill
      system("tar", "-czf", archive, "--owner=0", "--group=0", "-C", parent, NAME, exception: true)
    end
    File.size(archive) < LARGEST ? archive : abort("#{archive} has #{File.size(archive)} bytes, which is over 50 MiB")
  end

  def initialize(root)
    @root = Pathname(root)
    @binaries = {} # from each original to its copy
  end

  def fill
    abort "The bundle is made with patchelf: bin/setup patchelf" unless system("patchelf", "--version", out: File::NULL)
    add_project
    add_ruby
    add_libraries
    add_launcher
  end

  private

  def add_project
    other_rubies = %r{/native/(?!#{Regexp.escape(RUBY_VERSION[/\d+\.\d+/])}/)\d+\.\d+/}
    Dir[PROJECT, TEST_DRIVER].grep_v(other_rubies).grep_v(/__pycache__/).each { copy(_1, _1) }
  end

  # In its own layout, from which RbConfig works out where it now is.
  def add_ruby
    copy(RbConfig.ruby, in_ruby(RbConfig.ruby))
    standard_library.each { |folder| Dir["#{folder}/**/*"].each { copy(_1, in_ruby(_1)) } }
    RUBY_FEATURES.each do |feature|
      Gem.try_activate(feature)
      _, file = $LOAD_PATH.resolve_feature_path(feature) || abort("#{feature} is not installed")
      folder = File.dirname(file)
      Dir["#{feature}{.rb,/**/*}", base: folder].each { copy(File.join(folder, _1), "ruby/features/#{_1}") }
    end
  end

  def standard_library = RbConfig::CONFIG.values_at("rubylibdir", "rubyarchdir")
  def in_ruby(path) = "ruby#{path.delete_prefix(RbConfig::CONFIG["prefix"])}"

  # Each binary is told where they are, since LD_LIBRARY_PATH would reach the host's own programs too.
  def add_libraries
    LOADED_LIBRARIES.each { copy(installed(_1), "libraries/#{_1}") }
    Dir[REFERENCE_LIBRARIES].each { copy(_1, "libraries/netlib/#{File.basename(_1)}") }
    libraries = @binaries.keys.flat_map { needed_by(_1) }.uniq(&:first)
    ours = @binaries.keys.map { File.basename(_1) }
    libraries.each { |name, path| copy(path, "libraries/#{name}") unless ours.include?(name) }
    @binaries.each_value do |binary|
      folders = [binary.dirname, @root / "lib/pararuby/native", @root / "libraries"]
                .map { "$ORIGIN/#{_1.relative_path_from(binary.dirname)}" }
      system("patchelf", "--force-rpath", "--set-rpath", folders.join(":"), binary.to_s, exception: true)
    end
  end

  # As a preloaded library, the loader says where it finds it.
  def installed(name)
    listing, = Open3.capture2e({ "LD_PRELOAD" => name, "LD_TRACE_LOADED_OBJECTS" => "1" }, RbConfig.ruby)
    listing[/^\s*#{Regexp.escape(name)} => (\S+)/, 1] || abort("#{name} is not installed; run bin/setup")
  end

  # Pairs of a name and a path.
  def needed_by(binary)
    listing, status = Open3.capture2e("ldd", binary)
    abort "Cannot find what #{binary} needs:\n#{listing}" if !status.success? || listing.include?("not found")
    listing.scan(/^\s*(\S+) => (\S+)/).reject { |name, _| File.basename(name).match?(HOST_LIBRARIES) }
  end

  def add_launcher
    load_path = [*standard_library.map { in_ruby(_1) }, "ruby/features"]
    (@root / "rake").write(<<~SHELL, perm: 0o755)
      #!/bin/sh
      # Runs a task of the bundle's Rakefile, such as gpu:check, in the bundle's folder and with its Ruby.
      set -eu
      cd "$(dirname "$0")"
      ruby="$PWD/#{in_ruby(RbConfig.ruby)}"
      unset GEM_HOME GEM_PATH
      export RUBYLIB="#{load_path.map { "$PWD/#{_1}" }.join(":")}" RUBYOPT=-Eutf-8
      export TEST_NETLIB="$PWD/libraries/netlib"
      if ! "$ruby" -Ilib -rpararuby -e ''; then
        echo "The bundle does not start here. It needs #{RbConfig::CONFIG["host_cpu"]}, #{host_needs} or later." >&2
        exit 1
      fi
      exec "$ruby" -rrake -e 'Rake.application.run' -- "$@"
    SHELL
  end

  def host_needs = "the C++ library of GCC #{`c++ -dumpversion`.strip} and #{`getconf GNU_LIBC_VERSION`.strip}"

  def copy(original, path)
    return unless File.file?(original)

    target = @root / path
    target.dirname.mkpath
    FileUtils.install(original, target, mode: File.executable?(original) ? 0o755 : 0o644)
    @binaries[original] = target if File.binread(original, 4) == "\x7fELF"
  end
end
