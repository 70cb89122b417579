# frozen_string_literal: true

require_relative "installation"
require_relative "../support/cuda_driver"

# Installing is a full build, so `rake test:gem` runs this and bin/test does not.
class InstalledGemTest < InstallationTest
  RAW_JOB = <<~RUBY
    kernel = ParaRuby::CudaKernel.new("__global__ void answer(long* x) { *x = 42; }", "answer")
    p kernel.launch(ParaRuby.array([0]), grid: 1, block: 1).first.to_a
  RUBY

  def test_it_runs_blocks_here_and_on_its_worker_with_nothing_from_the_checkout
    succeed(*GEM, "install", "--local", "--no-document", package)
    command = File.join(@home, "bin", "pararuby")

    assert_works(ruby: [RbConfig.ruby], worker: [command, "worker"])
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
