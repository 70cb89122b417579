# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "rbconfig"
require "tmpdir"
require_relative "../support/cuda_driver"

# Installing is a full build, so `rake test:gem` runs this and bin/test does not.
class InstalledGemTest < Minitest::Test
  CHECKOUT = File.expand_path("../..", __dir__)
  GEM = [RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--"].freeze
  JOB = "p ParaRuby.range(1000).map { |i| i * i % 7 }.sum"
  ANSWER = (0...1000).sum { |i| i * i % 7 }
  RAW_JOB = <<~RUBY
    kernel = ParaRuby::CudaKernel.new("__global__ void answer(long* x) { *x = 42; }", "answer")
    p kernel.launch(ParaRuby.array([0]), grid: 1, block: 1).first.to_a
  RUBY

  def setup
    @folder = File.realpath(Dir.mktmpdir("pararuby-gem"))
    @home = File.join(@folder, "gems")
    @environment = ENV.keys.grep(/\A(BUNDLE|PARARUBY_|RUBYLIB|RUBYOPT)/).to_h { [_1, nil] }
    @environment.merge!("GEM_HOME" => @home, "GEM_PATH" => @home, "PARARUBY_CACHE_DIR" => @folder,
                        "XDG_CONFIG_HOME" => @folder)
    @package = File.join(@folder, "pararuby.gem")
    succeed(*GEM, "build", "pararuby.gemspec", "--output", @package, chdir: CHECKOUT)
  end

  def teardown = FileUtils.remove_entry(@folder)

  def test_it_runs_blocks_here_and_on_its_worker_with_nothing_from_the_checkout
    succeed(*GEM, "install", "--local", "--no-document", @package)

    answer, *mapped = ruby("#{JOB}; puts File.readlines('/proc/self/maps').grep(/pararuby/)").lines

    assert_equal ANSWER, Integer(answer)
    refute_empty mapped.grep(/#{Regexp.escape(@home)}/)
    assert_empty mapped.grep(%r{ #{Regexp.escape(CHECKOUT)}/})
    assert_equal "[42]\n", ruby("ENV.update(#{CudaDriver.env}); #{RAW_JOB}")

    with_worker do |address|
      output = ruby("ParaRuby.connect(ARGV.first); #{JOB}; puts ParaRuby.devices.map(&:worker)", address)

      assert_equal [ANSWER.to_s, address], output.split.uniq
    end
  end

  def test_a_missing_library_is_named
    hidden = { "PKG_CONFIG_LIBDIR" => @folder, "PKG_CONFIG_PATH" => nil }
    output, status = Open3.capture2e(@environment.merge(hidden), *GEM, "install", "--local", @package, chdir: @folder)

    refute_predicate status, :success?
    assert_match(/cannot be built without.*libtbb-dev/, output)
  end

  private

  def succeed(*command, chdir: @folder)
    output, status = Open3.capture2e(@environment, *command, chdir:)

    assert_predicate status, :success?, output
    output
  end

  def ruby(script, *arguments) = succeed(RbConfig.ruby, "-rpararuby", "-e", script, *arguments)

  def with_worker
    log = File.join(@folder, "worker.log")
    command = [File.join(@home, "bin", "pararuby"), "worker", "--listen", "127.0.0.1:0"]
    IO.popen(@environment, command, chdir: @folder, err: log) do |daemon|
      yield daemon.gets.to_s[/listening on (\S+)/, 1] || flunk(File.read(log))
    ensure
      Process.kill(:TERM, daemon.pid)
    end
  end
end
