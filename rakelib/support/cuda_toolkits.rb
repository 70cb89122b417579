# frozen_string_literal: true

require_relative "conda"

# NVIDIA's compilers, libraries and headers from conda-forge, for the checks that need no GPU.
module CudaToolkits
  LIBRARIES = %w[cuda-nvrtc-dev cuda-cudart-dev cuda-driver-dev cuda-nvcc-tools libcublas-dev].freeze
  # By the folder in build/conda. bin/setup finds the first one's nvcc, which builds CUB's sort.
  PACKAGES = { "cuda" => %w[cuda-version=13.0 cuda-nvcc-impl cuda-cccl cuda-nvdisasm],
               "cuda-12" => %w[cuda-version=12.9 cuda-crt-dev_linux-64 cuda-cccl] }.freeze

  # Installs the toolkit if it is not there yet, and gives its folder.
  def self.install(folder)
    nvcc = Conda.program("nvcc", folder:, packages: PACKAGES.fetch(folder) + LIBRARIES,
                                 instead: "these checks cannot run")
    File.dirname(nvcc, 2)
  end
end
