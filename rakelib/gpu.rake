# frozen_string_literal: true

require_relative "support/cuda_toolkits"
require_relative "support/suites"

file "lib/pararuby/native/libpararuby_cub.so" do
  abort "This build has no sort for GPUs. Put an nvcc on the PATH or run `rake gpu:toolkit`, then bin/setup."
end

namespace :gpu do
  desc "Install CUDA 13.0 from conda-forge in build/, where bin/setup finds its nvcc; it needs no GPU"
  task(:toolkit) { CudaToolkits.newest }

  desc "Check our declarations against CUDA 12 and 13, and each primitive's machine code (NVRTC=newest)"
  task :compile do
    rm_rf "build/nvrtc", verbose: false
    Suites.run(CudaToolkits.suites("build/nvrtc", every_nvrtc: ENV["NVRTC"] != "newest"))
  ensure
    Dir["build/nvrtc/*/*.txt"].each { puts "#{File.basename(File.dirname(_1)).ljust(10)}#{File.read(_1)}" }
  end

  desc "Pack this build, Ruby and their libraries in pkg/, to run gpu:check on a host that has neither"
  task bundle: "lib/pararuby/native/libpararuby_cub.so" do
    require_relative "support/gpu_bundle"

    archive = GpuBundle.write("pkg")
    puts "#{archive} has #{(File.size(archive) / 2.0**20).round(1)} MiB. On the GPU host:"
    puts "  tar xzf #{File.basename(archive)} && #{GpuBundle::NAME}/rake gpu:check"
  end
end
