# frozen_string_literal: true

require "io/console"
require "minitest/autorun"
require "open3"
require "pty"
require "rbconfig"
require "timeout"
require "tmpdir"

# Most of these hosts keep no source for a block, and each holds its locals in its own way.
class HostsTest < Minitest::Test
  RUBY = [RbConfig.ruby, "-I", File.expand_path("../../lib", __dir__)].freeze

  # The block has a capture, a constant and a helper method. Then the capture changes its type.
  LINES = [
    'require "pararuby"',
    "LIMIT = 20",
    "def triple(n) = 3 * n + 1",
    "offset = 2",
    "block = proc { |i| i.odd? ? [triple(i), LIMIT].min + offset : i / 2 - offset }",
    "first = ParaRuby.range(10).map(&block).to_a",
    "offset = 0.5",
    "second = ParaRuby.range(4).map(&block).to_a",
    'puts ["answer", first.inspect, second.inspect].join(": ")'
  ].freeze
  SCRIPT = LINES.join("\n")
  ANSWER = "answer: [-2, 6, -1, 12, 0, 18, 1, 22, 2, 22]: [-0.5, 4.5, 0.5, 10.5]"

  def setup
    @folder = Dir.mktmpdir("pararuby-hosts")
    @environment = { "HOME" => @folder, "PARARUBY_CACHE_DIR" => @folder, "XDG_CONFIG_HOME" => @folder }
  end

  def teardown = FileUtils.remove_entry(@folder)

  def test_a_file
    assert_answer ruby(script_file(SCRIPT))
  end

  def test_a_file_that_changes_after_it_is_loaded
    assert_answer ruby(script_file("File.write(__FILE__, 'nothing like it')\n#{SCRIPT}"))
  end

  def test_ruby_dash_e
    assert_answer ruby("-e", SCRIPT)
  end

  def test_standard_input
    assert_answer ruby(stdin_data: SCRIPT)
  end

  def test_eval
    assert_answer ruby("-e", "eval(ARGV.first)", SCRIPT)
  end

  def test_eval_of_each_line_in_one_binding
    assert_answer ruby("-e", "scope = binding; ARGV.each { |line| scope.eval(line) }", *LINES)
  end

  def test_irb_on_a_terminal
    assert_answer irb(LINES)
  end

  def test_irb_carries_on_after_a_block_is_refused
    screen = irb([LINES.first, "ParaRuby.range(3).map { |i| puts i }", *LINES.drop(1)])

    assert_match(/\(irb\):2.*ParaRuby::CompileError/m, screen)
    assert_answer screen
  end

  private

  def assert_answer(output) = assert_includes(output, ANSWER)
  def script_file(text) = File.join(@folder, "script.rb").tap { File.write(_1, text) }

  def ruby(*arguments, **options)
    output, status = Open3.capture2e(@environment, *RUBY, *arguments, **options)

    assert_predicate status, :success?, output
    output
  end

  # Types each line at its prompt, and gives all that the terminal showed.
  def irb(lines)
    screen = +""
    command = [*RUBY, "-rirb", "-e", "IRB.start", "--", "-f", "--nocolorize", "--nomultiline", "--simple-prompt"]
    PTY.spawn(@environment.merge("TERM" => "dumb"), *command) do |output, input, pid|
      output.winsize = [50, 200]
      Timeout.timeout(120) do
        screen << read_to_prompt(output)
        lines.each do |line|
          input.puts(line)
          screen << read_to_prompt(output)
        end
      end
    ensure
      Process.kill(:KILL, pid)
      Process.wait(pid)
    end
    screen
  end

  def read_to_prompt(terminal)
    text = +""
    text << terminal.readpartial(4096) until text.match?(/^>> \z/)
    text
  end
end
