# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require_relative "../launch/site"

# The base of the prebuilt gem's tests, which `rake test:prebuilt` runs in namespaces of their own.
class PrebuiltTest < Minitest::Test
  GEM = ENV.fetch("TEST_GEM")
  # It needs the compiler, libgcc's division of 128-bit integers, the Math library, OpenBLAS, and then gRPC with TLS.
  WORK = <<~RUBY
    def work
      matrix = ParaRuby.array([[2.0, 1.0], [1.0, 3.0]])
      [ParaRuby.range(1000).sum { |i| i.pow(99, (1 << 61) - 1) % 7 }, ParaRuby.range(9).count { |i| Math.sin(i) > 0 },
       matrix.matmul(matrix).to_a, ParaRuby.solve(matrix, ParaRuby.array([4.0, 7.0])).to_a.map { _1.round(9) }]
    end
  RUBY
  ANSWER = [(0...1000).sum { |i| i.pow(99, (1 << 61) - 1) % 7 }, (0...9).count { |i| Math.sin(i).positive? },
            [[5.0, 5.0], [5.0, 10.0]], [1.0, 2.0]].inspect
  HERE_AND_ON_WORKERS = "require 'pararuby'; #{WORK}; p work; ParaRuby::Cluster.local(2) { p work }".freeze

  private

  # A folder of gems on this host that has only the prebuilt one. Versions of RubyGems differ in what they call it.
  def gem_home(ruby = RbConfig.ruby)
    home = File.join(Site.folder, "gems#{ruby.tr("/", "_")}")
    gem = ruby.sub(/ruby[\d.]*\z/, "gem")
    succeed(gem, "install", "--local", "--no-document", "--install-dir", home, GEM) unless File.exist?(home)
    home
  end

  def native = Dir["#{gem_home}/gems/pararuby-*/lib/pararuby/native"].first

  def attempt(*command, env: {})
    usual = { "PATH" => "/usr/sbin:/usr/bin:/bin", "HOME" => Site.folder, "LANG" => "C.UTF-8" }
    Open3.capture2e(usual.merge(env), *command, unsetenv_others: true)
  end

  def succeed(...)
    output, status = attempt(...)

    assert_predicate status, :success?, output
    output
  end

  def on_this_host(script, ruby: RbConfig.ruby, gems: [])
    succeed(ruby, "-e", script, env: { "GEM_PATH" => [gem_home(ruby), *gems, ""].join(":") }).lines(chomp: true)
  end
end
