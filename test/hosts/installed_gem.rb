# frozen_string_literal: true

require_relative "installation"
require_relative "../../rakelib/support/conda"
require_relative "../support/cuda_driver"

# Installing is a full build, so `rake test:gem` runs this and bin/test does not.
class InstalledGemTest < InstallationTest
  RAW_JOB = <<~RUBY
    kernel = ParaRuby::CudaKernel.new("__global__ void answer(long* x) { *x = 42; }", "answer")
    p kernel.launch(ParaRuby.array([0]), grid: 1, block: 1).first.to_a
  RUBY

  # The checkout itself is built against Debian's gRPC and protobuf, so this takes the current ones. They
  # need the C++ library that comes with them.
  def test_it_runs_blocks_here_and_on_its_worker_with_nothing_from_the_checkout
    libraries = File.join(@folder, "libraries")
    system(*Conda.command(libraries, ["libgrpc"]), exception: true)
    @environment.merge!("CMAKE_PREFIX_PATH" => libraries, "PKG_CONFIG_PATH" => "#{libraries}/lib/pkgconfig",
                        "LDFLAGS" => "-L#{libraries}/lib -Wl,-rpath,#{libraries}/lib")
    succeed(*GEM, "install", "--local", "--no-document", package)
    command = File.join(@home, "bin", "pararuby")

    assert_works(ruby: [RbConfig.ruby], worker: [command, "worker"])
    assert_match(%r{#{libraries}/lib/libgrpc\.so}, succeed("ldd", Dir["#{@home}/**/pararuby-worker"].first))
    assert_match(/^ok +compiler.*^ok +cache.*^ok +OpenBLAS/m, succeed(command, "doctor"))
    # The test driver is in the checkout, which only its owner may be able to read.
    assert_equal "[42]\n",
                 succeed(RbConfig.ruby, "-rpararuby", "-e", "ENV.update(#{CudaDriver.env}); #{RAW_JOB}", user: {})
  end

  def test_a_missing_library_is_named
    @environment.merge!("PKG_CONFIG_LIBDIR" => @folder, "PKG_CONFIG_PATH" => nil)
    output, status = attempt(*GEM, "install", "--local", package)

    refute_predicate status, :success?
    assert_match(/cannot be built without.*libtbb-dev/m, output)
  end
end
