# frozen_string_literal: true

module ParaRuby
  # A __global__ function in a user's own CUDA C++. The worker in force compiles it on first use and checks each call
  # against its signature, so making one needs no GPU.
  class CudaKernel
    LONGEST_DESCRIPTION = 40
    private_constant :LONGEST_DESCRIPTION

    # `name` is that of a `__global__` function in the source.
    # @example
    #   ParaRuby::CudaKernel.new("__global__ void twice(double* x) { x[threadIdx.x] *= 2; }", "twice")
    def initialize(source, name)
      name = name.name if name.is_a?(Symbol)
      Native.check_kernel(source, name)
      @source = -source
      @name = -name
    end

    # Runs the kernel once, on one GPU. Gives the changed copy of each NDArray whose pointer is not const.
    # @example
    #   twice = ParaRuby::CudaKernel.new("__global__ void twice(double* x) { x[threadIdx.x] *= 2; }", "twice")
    #   twice.launch(ParaRuby.ones(3), grid: 1, block: 3).first.to_a # => [2.0, 2.0, 2.0]
    def launch(*arguments, grid:, block:, shared_bytes: 0)
      Native.launch_kernel(@source, @name, arguments.map { native(_1) }, lengths(grid, "grid"), lengths(block, "block"),
                           count(shared_bytes, "shared_bytes", 0), Settings.context)
    end

    # Fills an array on every GPU. The kernel's first parameters are (T* out, long long offset, long long count).
    # @example
    #   ramp = ParaRuby::CudaKernel.new(<<~CUDA, "ramp")
    #     __global__ void ramp(double* out, long long offset, long long count) {
    #       long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    #       if (i < count) out[i] = offset + i;
    #     }
    #   CUDA
    #   ramp.tabulate(shape: [3], dtype: :float64).to_a # => [0.0, 1.0, 2.0]
    def tabulate(*arguments, shape:, dtype:, block: 256)
      if Native.check_dtype(dtype).is_a?(Array)
        raise ArgumentError, "dtype: must be that of the kernel's first parameter, not the tuple #{dtype}"
      end

      Native.tabulate_kernel(@source, @name, arguments.map { native(_1) }, Arguments.new_shape([shape], "shape:"),
                             dtype, count(block, "block", 1), Settings.context)
    end

    # The kernel's name.
    # @example
    #   ParaRuby::CudaKernel.new("__global__ void idle() {}", "idle").inspect # => "#<ParaRuby::CudaKernel idle>"
    def inspect = "#<#{self.class} #{@name}>"

    private

    def lengths(value, keyword) = (value.is_a?(Array) ? value : [value]).map { count(_1, keyword, 1) }

    def count(value, keyword, least)
      return value if value.is_a?(Integer) && value.between?(least, Arguments::SIGNED.end)

      raise ArgumentError, "#{keyword}: takes Integers from #{least} to the GPU's limit, not #{description(value)}"
    end

    # What no parameter could take goes as its description, since only the worker can say which one it was meant for.
    def native(value)
      case value
      when Float, true, false then value
      when Integer then value.abs.bit_length <= 64 ? value : real(value)
      when Numeric then real(value)
      when NDArray then value.dtype.is_a?(Array) ? "an NDArray of tuples (unzip it)" : value
      else description(value)
      end
    end

    def real(number) = number.real? && number.abs <= Float::MAX ? Float(number) : description(number)

    def description(value)
      text = value.inspect
      text.size > LONGEST_DESCRIPTION ? "#{text[0, LONGEST_DESCRIPTION]}..." : text
    end

    Strict.enforce(self, [:initialize, *public_instance_methods(false)])
  end
end
