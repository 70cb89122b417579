# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "rbconfig"
require "tmpdir"

# What `gem install` says on a system that cannot build the gem.
class ExtconfTest < Minitest::Test
  EXTCONF = File.expand_path("../../ext/pararuby/extconf.rb", __dir__)

  def complaint(prelude = "", pkg_config: "echo 99999999")
    Dir.mktmpdir do |folder|
      File.write("#{folder}/pkg-config", "#!/bin/sh\n#{pkg_config}\n", perm: 0o755)
      output, status = Open3.capture2e({ "PATH" => "#{folder}:#{ENV.fetch("PATH")}" }, RbConfig.ruby, "-W0", "-e",
                                       "#{prelude}\nload #{EXTCONF.dump}", chdir: folder)

      refute_predicate status, :success?
      output
    end
  end

  def test_one_message_names_all_that_is_missing_or_too_old
    pkg_config = "case $2 in tbb) echo 2021.5.0 ;; prometheus*) exit 1 ;; *) echo 99999999 ;; esac"

    assert_equal ["  libtbb-dev 2021.6 or later (this is 2021.5.0)", "  prometheus-cpp-dev 1.0 or later"],
                 complaint(pkg_config:).lines(chomp: true).grep(/\A /)
  end

  def test_another_platform
    %w[arm64-darwin23 x86_64-linux-musl i686-linux].each do |platform|
      assert_match(/\AParaRuby needs .*Linux with glibc.*#{platform}\.\n\z/,
                   complaint("RUBY_PLATFORM = #{platform.dump}"))
    end
  end
end
