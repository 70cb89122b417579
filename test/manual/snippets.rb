# frozen_string_literal: true

require_relative "../helper"
require_relative "../launch/site"
require_relative "../support/cuda_driver"
require_relative "../support/daemon"

# Every Ruby snippet of the README and the manual, and every YARD example, runs as it is written. The hosts that they
# name are in the namespaces that `rake test:manual` makes, with daemons, a real sshd and a real Slurm.
class SnippetsTest < ParaRubyTest
  ROOT = File.expand_path("../..", __dir__)
  HOSTS = { "node1" => "127.0.1.1", "node2" => "127.0.1.2", "node3" => "127.0.1.3" }.freeze

  def self.env
    @env ||= begin
      Site.name_hosts(HOSTS)
      Site.start_slurm
      key = File.join(Site.folder, "cluster.pem")
      HOSTS.each_value { Daemon.new("--data-dir", Site.folder, host: _1, port: 7117, key:, env: CudaDriver.env) }
      { "PARARUBY_KEY" => key, **CudaDriver.env }
    end
  end

  Dir["README.md", "docs/**/*.md", "lib/**/*.rb", base: ROOT].each do |name|
    text = File.read(File.join(ROOT, name), encoding: "UTF-8")
    next unless text.match?(/^```ruby$|# +@example/)

    # The claims are counted here too, so that the runner cannot pass over one.
    code = name.end_with?(".md") ? text.scan(/^```ruby$.*?^```$/m).join : text
    define_method("test_#{name.downcase.gsub(/\W/, "_")}") do
      output, status = run_page(File.join(ROOT, name))

      assert_predicate status, :success?, output
      assert_match(/^#{code.scan(/# (=>|raises) /).size} claims/, output)
    end
  end

  def test_a_false_claim_fails
    snippets = ["1 + 1 # => 3", "1 # raises KeyError", "1 / 0 # raises KeyError",
                "1 / 0 # raises ZeroDivisionError: by 1", "1 / 0"]
    snippets.each do |snippet|
      path = File.join(Site.folder, "page.md").tap { File.write(_1, "```ruby\n#{snippet}\n```\n") }
      output, status = run_page(path)

      refute_predicate status, :success?, snippet
      assert_includes output, "page.md:2"
    end
  end

  def test_a_false_example_fails
    path = File.join(Site.folder, "api.rb")
    File.write(path, "# @example\n#   two = 2 # => 2\ndef a; end\n# @example\n#   defined?(two) # => 2\ndef b; end\n")
    output, status = run_page(path)

    refute_predicate status, :success?
    assert_includes output, "api.rb:5: the manual says `# => 2`, but it gave nil"
  end

  private

  def run_page(path)
    Dir.mktmpdir do |folder|
      Open3.capture2e(self.class.env, RbConfig.ruby, "-I", LIB, "#{__dir__}/page.rb", path, chdir: folder)
    end
  end
end
