# frozen_string_literal: true

require "tmpdir"
require_relative "../helper"

# Which OpenBLAS is loaded and how, each in a process of its own.
class LinalgLoadingTest < ParaRubyTest
  PRELUDE = <<~RUBY
    ParaRuby.configure(device: :cpu)
    def loaded = File.read("/proc/self/maps")[%r{/\\S*libopenblas\\S*}]

    def work
      ones = ParaRuby.ones(300, 300)
      [-> { ones.matmul(ones).sum == 300**3 }, -> { ParaRuby.solve([[0, 2], [4, 0]], [2, 4]).sum == 2 }].each do |job|
        p job.call
      rescue ParaRuby::DeviceError => e
        puts e.message
      end
    end
  RUBY

  def setup = @folder = Dir.mktmpdir

  def teardown = FileUtils.rm_rf(@folder)

  # The folder's libraries are found before the system's.
  def lines_of(script)
    run_ruby(PRELUDE + script, env: { "LD_LIBRARY_PATH" => @folder, "OPENBLAS_CORETYPE" => nil }).lines(chomp: true)
  end

  def library(name, source, *flags)
    File.join(@folder, name).tap do |path|
      _, status = Open3.capture2(*%W[gcc -x c -shared -fPIC -o #{path} -], *flags, stdin_data: source)

      assert_predicate status, :success?
    end
  end

  def test_it_is_loaded_only_when_it_is_needed
    assert_equal %w[true true true false], lines_of("ParaRuby.ones(9, 9).compute; p loaded.nil?; work; p loaded.nil?")
  end

  def test_a_missing_library_is_named_and_the_rest_still_works
    %w[libopenblas.so.0 libopenblasp.so.0].each { File.write(File.join(@folder, _1), "") }
    lines = lines_of("work; p ParaRuby.array([1.0, 2.0]).dot([3.0, 4.0])")

    assert_equal [2, "11.0"], [lines.grep(/install the package libopenblas0-pthread/).size, lines.last]
  end

  def test_fedoras_threaded_build_comes_before_its_serial_one
    File.symlink(lines_of("work; puts loaded").last, File.join(@folder, "libopenblasp.so.0"))
    library("libopenblas.so.0", "__attribute__((constructor)) static void refuse(void) { __builtin_abort(); }")

    assert_equal %w[true true], lines_of("work")
  end

  def test_a_build_with_64_bit_integers_is_refused
    path = library("libopenblasp.so.0", <<~C)
      const char* openblas_get_corename(void) { return "SkylakeX"; }
      const char* openblas_get_config(void) { return "OpenBLAS 0.3.21  USE64BITINT DYNAMIC_ARCH MAX_THREADS=64"; }
    C

    assert_equal 2, lines_of("work").grep(/#{path} is an ILP64 build/).size
  end

  # Ruby loads an extension, and all that it links to, into the global scope.
  def test_another_openblas_that_was_loaded_first_gets_none_of_its_calls
    path = library("other.so", <<~C)
      void* gotoblas;
      void blas_memory_alloc(void) { __builtin_abort(); }
      void Init_other(void) {}
    C

    assert_equal %w[true true], lines_of("require #{path.dump}; work")
  end

  # This library is OpenBLAS, but for the name that it gives to the kernels that were picked.
  def test_kernels_for_an_ancient_processor_are_replaced
    skip "this processor has no AVX2" unless File.read("/proc/cpuinfo").match?(/\bavx2\b/)
    library("libopenblasp.so.0", 'const char* openblas_get_corename(void) { return "Prescott"; }',
            "-Wl,--no-as-needed", "-l:libopenblas.so.0")
    lines = lines_of(<<~RUBY)
      require "fiddle"
      work
      puts Fiddle::Function.new(Fiddle::Handle.new(loaded)["gotoblas_corename"], [], Fiddle::TYPE_VOIDP).call.to_s
    RUBY

    assert_match(/\Atrue true (Haswell|SkylakeX)\z/, lines.join(" "))
  end
end
