# frozen_string_literal: true

require_relative "../helper"
require_relative "../support/cuda_driver"
require_relative "../support/daemon"

# Tests of CudaKernel. They run on two GPUs of the test driver or, with TEST_GPU=real, on the host's own.
class RawTestCase < ParaRubyTest
  ENV.update(CudaDriver.env(gpus: 2)) unless ENV["TEST_GPU"] == "real"

  SAXPY = ParaRuby::CudaKernel.new(<<~CUDA, "saxpy")
    extern "C" __global__ void saxpy(int n, float a, const float* __restrict__ x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] = a * x[i] + y[i];
    }
  CUDA

  def self.daemon
    @daemon ||= Daemon.new("--allow-raw-kernels").tap do |daemon|
      owner = Process.pid
      Minitest.after_run { daemon.stop if Process.pid == owner }
    end
  end

  # Defines a test that runs in this process and again through a daemon. It is given the worker's process id.
  def self.on_both_workers(name, &)
    define_method("test_#{name}_embedded") { instance_exec(Process.pid, &) }
    define_method("test_#{name}_through_a_daemon") do
      RawTestCase.daemon.connect { instance_exec(RawTestCase.daemon.pid, &).then { nil } }
    end
  end

  def kernel(source, name = source[/void (\w+)\(/, 1]) = ParaRuby::CudaKernel.new(source, name)

  def floats(*values) = ParaRuby.array(values, dtype: :float32)

  def assert_saxpy_works
    assert_equal [[12.0, 24.0]], SAXPY.launch(2, 2, floats(1, 2), floats(10, 20), grid: 1, block: 32).map(&:to_a)
  end
end
