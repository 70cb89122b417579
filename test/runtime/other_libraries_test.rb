# frozen_string_literal: true

require "helper"
require "support/daemon"
require "tmpdir"

# Another gem may bring a libprotobuf of its own. This one has the same names, and each of its functions aborts.
class OtherLibrariesTest < ParaRubyTest
  WORK = "p ParaRuby.range(10).map { _1 * 3 }.sum"
  TYPE = "_ZTIN6google8protobuf11MessageLiteE"
  CHECK = "long #{TYPE} = 42; void Init_other(void) { if (#{TYPE} != 42) __builtin_abort(); }".freeze

  def with_other_gem
    imports = IO.popen(["nm", "-D", "-u", *Dir["#{LIB}/pararuby/native/libpararuby_{proto,service}.so"]], &:read)
    names = imports.scan(/\b_Z\w*6google8protobuf\w+/).uniq.grep_v(/\A_ZT[HW]/) - [TYPE]
    Dir.mktmpdir do |folder|
      source = names.map { "void #{_1}(void) { __builtin_abort(); }\n" }.join + CHECK
      assert_predicate Open3.capture2(*%W[gcc -x c -shared -fPIC -o #{folder}/other.so -], stdin_data: source).last,
                       :success?
      yield "require #{"#{folder}/other.so".dump}"
    end
  end

  def test_it_may_be_loaded_before_the_first_block_or_before_the_first_connection
    with_other_gem do |load_it|
      remote = "ParaRuby.connect(#{Daemon.shared.address.dump}, key: #{Daemon.shared.key.dump})"

      assert_equal "135\n135\n", run_ruby([load_it, WORK, remote, WORK].join("\n"))
      assert_equal "135\n135\n", run_ruby([WORK, load_it, remote, WORK].join("\n"))
    end
  end

  # Were our libprotobuf global, the other gem would get its symbols.
  def test_it_keeps_its_own_symbols_if_it_is_loaded_later
    with_other_gem { |load_it| assert_equal "135\n", run_ruby("#{WORK}\n#{load_it}") }
  end
end
