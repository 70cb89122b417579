# frozen_string_literal: true

require "fileutils"
require "tmpdir"

# The test driver in test/cuda_driver, which runs CUDA source on the host.
#
#   ENV.update(CudaDriver.env)                          # before this process first asks for a GPU
#   Daemon.new(env: CudaDriver.env(gpus: 2))
#   CudaDriver.failing(:out_of_memory, call: :allocate) { array.compute }
module CudaDriver
  MODULE = File.expand_path("../../build/test/cuda_driver/libcuda_test_driver.so", __dir__)
  FAULT_FILE = File.join(Dir.tmpdir, "pararuby-cuda-fault-#{Process.pid}")

  # What gives a process, and those it starts, the test driver. `memory` is each GPU's, in bytes.
  def self.env(gpus: 1, memory: 2**30)
    { "PARARUBY_CUDA_DRIVER" => MODULE, "TEST_CUDA_GPUS" => gpus.to_s, "TEST_CUDA_MEMORY" => memory.to_s,
      "TEST_CUDA_FAULT" => FAULT_FILE }
  end

  # Runs the block with a failure waiting, and returns whether a call met it.
  #
  # `kind` is :error, :out_of_memory or :sticky, and `call` a method of driver.h or :any. The failure hits
  # the `at`th such call, counting those of every process that has `env`. With `always` it hits the later ones too,
  # and the result is always false.
  def self.failing(kind, call: :any, at: 1, always: false)
    file = ENV.fetch("TEST_CUDA_FAULT", FAULT_FILE)
    File.write(file, "#{kind} #{call} #{at} #{"always" if always}")
    yield
    !File.exist?(file)
  ensure
    FileUtils.rm_f(file)
  end
end
