# frozen_string_literal: true

require "fileutils"
require_relative "conda"
require_relative "suites"

# NVIDIA's compilers, libraries and headers from conda-forge, and the checks against them that need no GPU.
module CudaToolkits
  WHOLE = %w[cuda-nvrtc-dev cuda-cudart-dev cuda-driver-dev cuda-nvcc-tools cuda-cccl libcublas-dev].freeze

  class << self
    # These three install a toolkit if it is not there yet, and give its folder. bin/setup finds the first one's
    # nvcc, which builds CUB's sort.
    def newest = install("cuda", "cuda-version=13.0", "cuda-nvcc-impl", "cuda-nvdisasm", *WHOLE)
    def last_of_version12 = install("cuda-12", "cuda-version=12.9", "cuda-crt-dev_linux-64", *WHOLE)
    def oldest_nvrtc = install("cuda-12.0", "cuda-version=12.0", "cuda-nvrtc", sign: "../lib/libnvrtc.so.12")

    # The compilers' output goes under `folder`.
    def suites(folder, every_nvrtc:)
      (every_nvrtc ? [newest, last_of_version12, oldest_nvrtc] : [newest]).map { compiling(_1, folder) } +
        [newest, last_of_version12].flat_map { linking(_1) }
    end

    private

    def install(folder, *packages, sign: "nvcc")
      Conda.program(sign, folder:, packages:, instead: "these checks cannot run").delete_suffix("/bin/#{sign}")
    end

    def compiling(toolkit, parent)
      folder = FileUtils.mkdir_p(File.expand_path(File.basename(toolkit), parent)).first
      Suites.minitest("NVRTC of #{File.basename(toolkit)}", ["test/cuda_driver/nvrtc_check.rb"])
            .with("TEST_CUDA_TOOLKIT" => toolkit, "TEST_CUDA_NVRTC" => folder, "NVDISASM" => "#{newest}/bin/nvdisasm")
    end

    def linking(toolkit)
      name = File.basename(toolkit)
      [Suites.minitest("declarations of #{name}", ["test/cuda_driver/declarations_check.rb"]),
       *%w[native/cuda_driver native/raw].map { Suites.named(_1, label: "#{_1} with #{name}") }]
        .map { _1.with("TEST_CUDA_TOOLKIT" => toolkit) }
    end
  end
end
