# frozen_string_literal: true

require "etc"
require "fileutils"
require_relative "conda"
require_relative "cuda_toolkits"
require_relative "licences"
require_relative "vendored_libraries"

# The gem that needs no compiler, and no library but glibc. It is built with conda-forge's compiler and libraries,
# which are made for an old glibc, and with Debian's LLVM, which makes a smaller compiler than conda-forge's.
class PrebuiltGem
  PLATFORM = "x86_64-linux-gnu"
  LARGEST = 70_000_000
  GLIBC = "2.28"
  RUBIES = %w[3.1 3.2 3.3 3.4 4.0].freeze
  LIBRARIES = %w[libgrpc tbb-devel libhwy cli11 spdlog prometheus-cpp zlib zstd].freeze
  TOOLS = ["sysroot_linux-64=#{GLIBC}", "gxx=14", "pkg-config", "patchelf>=0.18"].freeze
  LLVM = "/usr/lib/llvm-19"
  LLVM_PACKAGES = %w[llvm-19-dev libclang-19-dev liblld-19-dev libpolly-19-dev].freeze
  BUILD = File.expand_path("../../build/prebuilt", __dir__)
  PROJECT = "{lib/**/*.rb,{deploy,docs,examples,exe,sig}/**/*,.yardopts,LICENSE,*.md}"

  def self.path
    File.expand_path("pkg/pararuby-#{Gem::Specification.load("pararuby.gemspec").version}-#{PLATFORM}.gem")
  end

  # The folder in which conda-forge's compiler and libraries are installed.
  def self.toolchain
    packages = [*TOOLS, *LIBRARIES, "libopenblas=*=pthreads*"]
    Conda.program("g++", folder: "prebuilt", packages:,
                         instead: "no prebuilt gem can be made").delete_suffix("/bin/g++")
  end

  # The oldest glibc that the gem supports.
  def self.sysroot = "#{toolchain}/x86_64-conda-linux-gnu/sysroot"

  def initialize
    @toolchain = self.class.toolchain
    @cuda = CudaToolkits.newest
    @rubies = RUBIES.map { Conda.ruby(_1) }
    @root = File.join(BUILD, "gem")
  end

  # Builds the gem's compiler alone, and gives its path.
  def compiler = compile("pararuby-clang").then { "#{BUILD}/native/pararuby-clang" }

  def write
    compile("all")
    abort "nvcc did not build the GPU's sort." unless File.exist?("#{BUILD}/native/libpararuby_cub.so")
    FileUtils.rm_rf(@root)
    Dir[PROJECT].select { File.file?(_1) }.each { install(_1, File.join(@root, _1)) }
    add_native_code
    package
  end

  private

  def compile(target)
    abort "LLVM is missing: run bin/setup #{LLVM_PACKAGES.join(" ")}" unless File.exist?("#{LLVM}/lib/liblldELF.a")
    environment = { "PATH" => ["#{@toolchain}/bin", ENV.fetch("PATH"), "#{@cuda}/bin"].join(":"), "CUDAARCHS" => nil }
    settings = { CMAKE_PREFIX_PATH: @toolchain, CMAKE_BUILD_TYPE: "Release", CMAKE_CXX_FLAGS_RELEASE: "-O2 -DNDEBUG",
                 CMAKE_CXX_FLAGS: "-ffile-prefix-map=#{Dir.pwd}/=", PARARUBY_LLVM: LLVM,
                 PARARUBY_VENDOR_PREFIX: VendoredLibraries::PREFIX, PARARUBY_RUBIES: @rubies.join(";") }
    run environment, "cmake", "-S", ".", "-B", BUILD, "-G", "Ninja", *settings.map { "-D#{_1.join("=")}" }
    run environment, "cmake", "--build", BUILD, "--parallel", Etc.nprocessors.to_s, "--target", target
  end

  def add_native_code
    native = File.join(@root, "lib/pararuby/native")
    FileUtils.cp_r("#{BUILD}/native", native)
    # OpenBLAS is loaded on first use, so no binary lists it.
    originals = VendoredLibraries.new(native, @toolchain).add(also: ["libopenblas.so.0"])
    # Whoever is sent the worker gets its licences too.
    licences = Licences.new(File.join(native, "licences"))
    licences.add_conda(@toolchain, holding: originals, named: %w[cli11 libgcc])
    licences.add_conda(@cuda, named: %w[cuda-cccl_linux-64 cuda-cudart-static_linux-64])
    licences.add_debian("llvm-19-dev")
    licences.add("pararuby", "LICENSE")
  end

  # By the newest Ruby, since an older RubyGems drops the platform's last word.
  def package
    script = <<~RUBY
      spec = Gem::Specification.load(#{File.expand_path("pararuby.gemspec").dump})
      spec.platform = #{PLATFORM.dump}
      spec.required_ruby_version = [">= #{RUBIES.first}", "< #{RUBIES.last.succ}.dev"]
      spec.extensions = []
      spec.requirements = ["glibc #{GLIBC} or later"]
      spec.files = Dir.glob("**/*", File::FNM_DOTMATCH).select { File.file?(_1) }
      Gem::Package.build(spec, false, false, #{self.class.path.dump})
    RUBY
    FileUtils.mkdir_p("pkg")
    run @rubies.last, "-rrubygems/package", "-e", script, chdir: @root
    size = File.size(self.class.path)
    abort "The gem has #{size} bytes, and may have #{LARGEST}." if size > LARGEST
  end

  def install(original, copy)
    FileUtils.mkdir_p(File.dirname(copy))
    FileUtils.install(original, copy, mode: File.executable?(original) ? 0o755 : 0o644)
  end

  def run(*command, **options) = system(*command, exception: true, **options)
end
