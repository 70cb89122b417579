# frozen_string_literal: true

require_relative "installed"

# The prebuilt gem in each Ruby, and beside other copies of the libraries that it holds.
class NeighboursTest < PrebuiltTest
  RUBIES = ENV.fetch("TEST_RUBIES").split
  GEMS = 'require "grpc"; require "google/protobuf"; require "polars-df"'
  # Fiddle makes their symbols global, as Ruby does for an extension's libraries.
  LIBRARIES = 'require "fiddle"; %w[libopenblas.so.0 libprotobuf.so libgrpc++.so libtbb.so].each { Fiddle.dlopen(_1) }'
  THEIR_WORK = <<~RUBY
    p [Polars::Series.new([1, 2]).sum, GRPC::Core::Channel.new("127.0.0.1:1", {}, :this_channel_is_insecure).class]
  RUBY

  def beside_gems(script)
    on_this_host(script, ruby: RUBIES.grep(/3\.4/).first, gems: ENV.fetch("TEST_NEIGHBOURS"))
  end

  def test_each_ruby
    RUBIES.each { |ruby| assert_equal [ANSWER] * 2, on_this_host(HERE_AND_ON_WORKERS, ruby:), ruby }
  end

  # This host may lack AVX-512, and so may never ask for it.
  def test_its_compiler_takes_each_instruction_set
    checkout = File.expand_path("../..", __dir__)
    headers = Dir["#{checkout}/kernels/cpu/*.h"].grep_v(/(portable|avx\d+|vectors)\.h/).flat_map { ["-include", _1] }
    { portable: "x86-64", avx2: "x86-64-v3", avx512: "x86-64-v4" }.each do |layer, processor|
      flags = %W[-std=c++17 -O1 -shared -fPIC -nostdlib -march=#{processor} -I#{checkout}
                 -DPARARUBY_LAYER="kernels/cpu/#{layer}.h" -include kernels/cpu/#{layer}.h]
      succeed("#{native}/pararuby-clang", *flags, *headers, "#{checkout}/worker/cpu/math/library.cpp",
              "-o", "#{Site.folder}/math.so")
    end
  end

  def test_after_other_gems_and_libraries
    assert_equal [ANSWER, ANSWER, "[3, GRPC::Core::Channel]"],
                 beside_gems([GEMS, LIBRARIES, HERE_AND_ON_WORKERS, THEIR_WORK].join("\n"))
  end

  def test_before_other_gems_and_libraries
    script = [HERE_AND_ON_WORKERS, GEMS, LIBRARIES, THEIR_WORK, "ParaRuby::Cluster.local(1) { p work }"]

    assert_equal [ANSWER, ANSWER, "[3, GRPC::Core::Channel]", ANSWER], beside_gems(script.join("\n"))
  end

  def test_the_host_sees_none_of_their_symbols_under_either_name
    symbols = %w[grpc_init _ZTIN6google8protobuf11MessageLiteE cblas_dgemm].flat_map { [_1, "pararuby_#{_1}"] }
    visible = on_this_host(<<~RUBY).last
      #{HERE_AND_ON_WORKERS}
      require "fiddle"
      p #{[*symbols, "malloc"]}.select { |name| Fiddle::Handle.sym(name) rescue false }
    RUBY

    assert_equal '["malloc"]', visible
  end

  def test_it_holds_the_licences_and_no_path_from_which_libraries_read_settings
    packages = Dir.children("#{native}/licences").map { _1.sub(/-\d.*/, "") }
    files = Dir["#{native}/**/*"].select { File.file?(_1) }

    assert_empty %w[libgrpc libprotobuf libopenblas openssl llvm cuda-cccl_linux tbb pararuby] - packages
    assert_empty(files.select { File.binread(_1).include?(File.expand_path("../../build/conda/prebuilt", __dir__)) })
  end
end
