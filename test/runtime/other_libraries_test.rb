# frozen_string_literal: true

require "helper"
require "support/daemon"
require "tmpdir"

# Another gem may bring a libprotobuf of its own. This one has the same names, and each of its functions aborts.
class OtherLibrariesTest < ParaRubyTest
  WORK = "p ParaRuby.range(10).map { _1 * 3 }.sum"
  TYPE = "_ZTIN6google8protobuf11MessageLiteE"
  CHECK = "long #{TYPE} = 42; void Init_other(void) { if (#{TYPE} != 42) __builtin_abort(); }".freeze

  def setup = @folder = Dir.mktmpdir

  def teardown = FileUtils.rm_rf(@folder)

  def library(name, source)
    File.join(@folder, name).tap do |path|
      assert_predicate Open3.capture2(*%W[gcc -x c -shared -fPIC -o #{path} -], stdin_data: source).last, :success?
    end
  end

  def other_protobuf
    imports = IO.popen(["nm", "-D", "-u", *Dir["#{LIB}/pararuby/native/libpararuby_{proto,service}.so"]], &:read)
    names = imports.scan(/\b_Z\w*6google8protobuf\w+/).uniq.grep_v(/\A_ZT[HW]/) - [TYPE]
    "require #{library("other.so", names.map { "void #{_1}(void) { __builtin_abort(); }\n" }.join + CHECK).dump}"
  end

  def connect = "ParaRuby.connect(#{Daemon.shared.address.dump}, key: #{Daemon.shared.key.dump})"

  def test_another_protobuf_before_the_first_block_or_before_the_first_connection
    assert_equal "135\n135\n", run_ruby([other_protobuf, WORK, connect, WORK].join("\n"))
    assert_equal "135\n135\n", run_ruby([WORK, other_protobuf, connect, WORK].join("\n"))
  end

  # To load a file, the library frees memory that the C library allocated.
  def test_another_protobuf_in_a_process_with_another_malloc
    env = { "LD_PRELOAD" => library("malloc.so", File.read("#{__dir__}/other_allocator.c")) }
    ParaRuby.range(4).save_npy(file = "#{@folder}/a.npy")

    assert_equal "6\n135\n",
                 run_ruby([other_protobuf, "p ParaRuby.load_npy(#{file.dump}).sum", connect, WORK].join("\n"), env:)
  end

  def test_another_grpc_is_named_and_work_in_the_process_goes_on
    other = library("other.so", 'char* grpc_version_string(void) { return "1.2.3"; } void Init_other(void) {}')
    output = run_ruby("require #{other.dump}\nbegin; #{connect}; rescue ParaRuby::ConnectionError; p $!; end\n#{WORK}")

    assert_match(/gRPC's core 1\.2\.3.*\n135\n\z/, output)
  end

  # Were our libprotobuf global, the other gem would get its symbols.
  def test_it_keeps_its_own_symbols_if_it_is_loaded_later
    assert_equal "135\n", run_ruby("#{WORK}\n#{other_protobuf}")
  end
end
