# frozen_string_literal: true

require "tmpdir"
require_relative "sanitizer"
require_relative "suites"

# Runs tests in a sanitized copy of the checkout, with kernels built under the same sanitizer. Reports go to files, so
# that one from a daemon or a child counts even if no test notices.
class SanitizedRun
  # What each must report of test/trust/planted_faults.cpp.
  PLANTED = { "address" => { "chunk" => "use-after-poison", "overflow" => "ubsan_handle_add_overflow" },
              "thread" => { "race" => "data race" } }.freeze
  RUNTIMES = { "address" => "libasan.so", "thread" => "libtsan.so" }.freeze
  # Test files and native suites.
  THREADED = %w[native/server trust/sharing_test.rb runtime/threads_test.rb cluster/spreading_test.rb
                cluster/recovery_test.rb primitives/sort_test.rb primitives/selection_test.rb linalg/solve_test.rb
                gpu/matrix_split_test.rb gpu/products_test.rb remote/connect_test.rb
                runtime/shared_scan_test.rb primitives/folds_test.rb cluster/draining_test.rb
                cluster/leaving_test.rb].freeze
  TESTS = {
    "address" => %w[native/worker native/cuda native/plan primitives/keys_test.rb primitives/scan_test.rb
                    primitives/stencil_test.rb primitives/gather_test.rb primitives/npy_load_test.rb
                    primitives/npy_save_test.rb primitives/memory_view_test.rb arrays/import_test.rb
                    language/lanes_test.rb language/refusals_test.rb linalg/gemm_test.rb gpu/edges_test.rb
                    cluster/files_test.rb trust/limits_test.rb arrays/strides_test.rb
                    primitives/proofs_test.rb] + THREADED,
    "thread" => THREADED
  }.freeze
  # The sanitizers cannot follow Ruby's fibers, and their own memory breaks a bound on the process's.
  LEFT_OUT = "/fiber|larger_than_the_worker/"

  def initialize(name)
    @name = name
    @copy = Sanitizer.new(name)
    @reports = "#{@copy.root}/reports"
  end

  def build = @copy.build("all", "planted_faults")

  def catches_planted_faults?
    PLANTED.fetch(@name).all? do |fault, words|
      found = reports_of { system(environment, "#{@copy.root}/build/test/native/planted_faults", fault) }
      found.join.include?(words).tap { puts "#{_1 ? "caught" : "MISSED"} the planted #{fault}" }
    end
  end

  def clean?(tests)
    suites = tests.map { Suites::Suite.new(_1, command(_1)) }
    passed = false
    found = reports_of { Dir.chdir(@copy.root) { passed = Jobs.map(suites) { Suites.pass?(_1) }.all? } }
    puts found
    passed && found.empty?
  end

  private

  def reports_of
    FileUtils.rm_rf(@reports)
    FileUtils.mkdir_p(@reports)
    yield
    Dir["#{@reports}/*"].map { File.read(_1) }.grep(/ERROR|WARNING|FATAL|runtime error/)
  end

  def command(name)
    if name.start_with?("native/")
      return [environment, Dir["#{@copy.root}/build/test/native/**/#{File.basename(name)}_test"].fetch(0)]
    end

    backends = { "TEST_BACKENDS" => name.start_with?("trust/") ? "embedded,cluster,gpu" : "embedded" }
    [environment(in_ruby: true).merge(backends), RbConfig.ruby, "-Ilib", "-Itest", "test/#{name}", "-e", LEFT_OUT]
  end

  def environment(in_ruby: false)
    log = "log_path=#{@reports}/report"
    { "PATH" => "#{compilers}:#{ENV.fetch("PATH")}", "PARARUBY_CXX" => nil,
      "PARARUBY_CACHE_DIR" => "#{@copy.root}/kernel_cache",
      # Ruby is not instrumented, so the runtime has to come first. It frees little before it exits.
      "LD_PRELOAD" => (libraries if in_ruby),
      "ASAN_OPTIONS" => "#{log}:allocator_may_return_null=1:detect_leaks=#{in_ruby ? 0 : 1}:" \
                        "use_sigaltstack=0:handle_abort=1",
      # GCC's UBSan cannot write to a file beside ASan, so it aborts, and ASan reports that.
      "UBSAN_OPTIONS" => "#{log}:print_stacktrace=1:abort_on_error=1",
      "TSAN_OPTIONS" => "#{log}:allocator_may_return_null=1:die_after_fork=0:ignore_noninstrumented_modules=1:" \
                        "suppressions=#{@copy.root}/test/trust/races.supp" }
  end

  def libraries = [RUNTIMES.fetch(@name), "libstdc++.so"].map { `g++ -print-file-name=#{_1}`.chomp }.join(":")

  # A folder whose c++ adds the sanitizer.
  def compilers
    @compilers ||= "#{@copy.root}/compilers".tap do |folder|
      FileUtils.mkdir_p(folder)
      script = "#!/bin/sh\nunset LD_PRELOAD\nexec g++ -fsanitize=#{@name} \"$@\"\n"
      File.write("#{folder}/c++", script, perm: 0o755) unless File.exist?("#{folder}/c++")
    end
  end
end
