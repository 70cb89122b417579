# frozen_string_literal: true

module ParaRuby
  # `pararuby doctor`. It tries each thing that ParaRuby needs, and the library's own errors give most of the fixes.
  class Doctor
    # The verdict is :ok, :failed, or :note for what works less well than it could or is not in use.
    class Finding
      attr_reader :subject, :verdict, :text

      def initialize(subject, verdict, text)
        @subject = subject
        @verdict = verdict
        @text = text
      end

      def failed? = verdict == :failed

      def to_s
        "#{(failed? ? "FAILED" : verdict.to_s).ljust(7)} #{subject.ljust(9)} #{text.gsub("\n", "\n#{" " * 18}")}"
      end
    end

    SIZE = 1000
    NOT_TRIED = [:note, "not tried, since nothing can be compiled"].freeze

    def initialize(addresses, key:, insecure:)
      @addresses = addresses
      @key = Connector.new(key:, insecure:).key
      @insecure = insecure
      # No cache can have this block, so running it takes a compiler.
      source = "->(i) { i ^ #{(1 << 40) + Random.new.rand(1 << 60)} }"
      @block = RubyVM::InstructionSequence.compile(source, __FILE__).eval
    end

    # Yields each finding as it is made.
    def each_finding(&)
      Settings.configure({ worker: nil })
      yield(width = check("vectors") { vectors })
      yield(compiling = check("compiler") { width.failed? ? NOT_TRIED : compiler })
      yield check("cache") { compiling.verdict == :ok ? cache : NOT_TRIED }
      yield check("OpenBLAS") { blas }
      gpu_findings.each(&)
      yield check("key") { key }
      yield Finding.new("workers", :note, "none are named here or in PARARUBY_WORKERS") if @addresses.empty?
      @addresses.each { |address| yield check("worker") { worker(address) } }
    end

    private

    def check(subject)
      verdict, text = yield
      Finding.new(subject, verdict, text)
    rescue Error, SystemCallError => e
      Finding.new(subject, :failed, e.message)
    end

    def run_block
      return if ParaRuby.range(SIZE).map(&@block).to_a == Array.new(SIZE, &@block)

      raise DeviceError, "a block's result differs from Ruby's; try another compiler, which PARARUBY_CXX chooses"
    end

    def vectors
      (name, bits), (best, _bits) = Native.instruction_sets
      text = "#{name}, #{bits} bits wide"
      name == best ? [:ok, text] : [:note, "#{text}; unset PARARUBY_SIMD to use #{best}, which is faster"]
    end

    def compiler
      ParaRuby.with(device: :cpu) { run_block }
      [:ok, "#{Native.compiler_path} compiled a block, which gave Ruby's result"]
    end

    # A second engine has only the disk to find that block on.
    def cache
      report = Settings.with({ worker: Native::Worker.with_cpu_devices([1]), device: :cpu }) do
        ParaRuby.profile { run_block }
      end
      folder = Native.cache_folder
      return [:ok, folder] if report.compilations.zero?

      verdict, trouble = cache_trouble(folder)
      [verdict, "every run must compile its blocks anew, because #{trouble}"]
    end

    # A home that cannot be written is usual in a container, and only costs time.
    def cache_trouble(folder)
      return [:note, "there is no home folder; set PARARUBY_CACHE_DIR"] if folder.empty?
      return [:failed, "#{folder} is not a folder; remove it, or set PARARUBY_CACHE_DIR"] if File.file?(folder)

      kernels = File.join(folder, "kernels")
      if File.exist?(kernels) && !(File.owned?(kernels) && File.stat(kernels).mode.nobits?(0o022))
        [:failed, "other users could change #{kernels}; remove it, or set PARARUBY_CACHE_DIR to a folder of your own"]
      else
        [:note, "nothing can be written in #{folder}; make room there, or set PARARUBY_CACHE_DIR to another folder"]
      end
    end

    def blas(device = :cpu)
      matrix = ParaRuby.array([[1.0, 2.0], [3.0, 4.0]])
      product = ParaRuby.with(device:) { matrix.matmul(matrix).to_a }
      product == [[7, 10], [15, 22]] ? [:ok, "it multiplied two matrices"] : [:failed, "it is faulty; reinstall it"]
    end

    def gpu_findings
      first = check("CUDA") { cuda }
      first.verdict == :ok ? [first, check("cuBLAS") { gpu_blas }, check("GPU sort") { gpu_sort }] : [first]
    end

    def cuda
      ParaRuby.with(device: :gpu) { run_block }
      cards = ParaRuby.devices.select { _1.kind == :gpu }.map(&:name)
      [:ok, ["a block ran on #{cards.join(", ")}", *loaded("cuda"), *loaded("nvrtc")].join("\n")]
    rescue DeviceError => e
      Native.gpu_driver? ? raise : [:note, e.message]
    end

    def gpu_blas
      verdict, text = blas(:gpu)
      [verdict, [text, *loaded("cublas")].join("\n")]
    end

    # On one card, nothing comes to the host unless that has to do the sorting.
    def gpu_sort
      moved = ParaRuby.with(device: :gpu) { ParaRuby.profile { ParaRuby.random(SIZE, seed: 1).sort } }.bytes_moved
      return [:ok, "it ran on the card"] if moved.zero?

      [:note, "the CPU sorts for this GPU; for more speed, install ParaRuby again with a suitable nvcc on the PATH"]
    end

    # The library's file, whose name has its version.
    def loaded(name) = File.read("/proc/self/maps").scan(%r{ (/.*/lib#{name}\.so\S*)$}).flatten.uniq

    def key
      return [:note, "none is used, so anyone who can reach a worker can use it"] if @insecure

      file = @key || Native.default_key_file
      return [:note, "#{file} will be made on first use; or copy the cluster's there"] unless @key || File.exist?(file)
      return [:failed, "there is no #{file}; copy the cluster's key there"] unless File.exist?(file)

      Native.check_key(file)
      [:ok, file]
    end

    def worker(address)
      mismatch = Connector.new(key: @key, insecure: @insecure).status_of(address)[:mismatch]
      return [:failed, "the worker at #{address}: #{mismatch}"] if mismatch

      ParaRuby.connect(address.to_s, key: @key, insecure: @insecure) do
        run_block
        [:ok, "#{address} ran a block, and has #{ParaRuby.devices.map(&:name).join(", ")}"]
      end
    rescue ConnectionError => e
      command = "pararuby worker --listen 0.0.0.0:#{address.port}#{" --insecure" if @insecure}"
      [:failed, "#{e.message}; unless it runs on its host, start `#{command}` and open that port"]
    end
  end
  private_constant :Doctor
end
