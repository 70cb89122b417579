# frozen_string_literal: true

require_relative "cuda_driver"

# Gives this process and those it starts a GPU: the test driver's, or with TEST_GPU=real the host's own. It must be
# loaded before anything asks for one.
ENV.update(CudaDriver.env) unless ENV["TEST_GPU"] == "real"
