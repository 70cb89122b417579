# frozen_string_literal: true

require_relative "remote_test_case"

# Flags, variables and the key file, as people type and save them.
class ConfigurationTest < RemoteTestCase
  WORKER = %w[worker --listen 127.0.0.1:0].freeze

  def copy_of_key(mode) = File.join(folder, "key.pem").tap { FileUtils.install(daemon.key, _1, mode:) }

  def test_flags_from_a_file_that_was_saved_on_windows
    Daemon.run("--memory", " 64M\r", "--threads= 1", "--gpus", "None\r", "--allow-raw-kernels\r") do |own|
      assert_equal [64 << 20, [1]], [own.status[:memory_limit], own.status[:devices].map { _1[2] }]
      assert_equal 0, pararuby("status", own.address, "--key", "#{own.key}\r").last
    end
  end

  def test_variables_from_such_a_file
    copy_of_key(0o600)
    env = { "HOME" => folder, "PARARUBY_KEY" => "~/key.pem\r", "PARARUBY_WORKERS" => " #{daemon.address}\r",
            "PARARUBY_CACHE_DIR" => "~/cache \r", "PARARUBY_SIMD" => "Portable\r", "PARARUBY_CXX" => " g++\r" }
    output, _, status = pararuby("doctor\r", env:)

    assert_equal 0, status, output
    assert_match(%r{vectors +portable.*cache +#{folder}/cache\n.*key +#{folder}/key.pem\n}m, output)
  end

  def test_more_memory_than_the_host_has
    _, errors, status = pararuby(*WORKER, "--insecure", "--memory", "9000T")

    assert_equal 2, status
    assert_match(/--memory 9000T is more than the \d+ MiB/, errors)
  end

  def test_a_key_that_others_can_read_is_refused_at_both_ends
    key = copy_of_key(0o644)
    _, errors, status = pararuby(*WORKER, "--key", key)

    assert_equal 1, status
    assert_includes errors, "chmod 600 #{key}"
    assert_error(ParaRuby::AuthenticationError, "chmod 600 #{key}") { ParaRuby.connect(daemon.address, key:) }
    assert_error(ParaRuby::AuthenticationError, "chmod 600 #{key}") { ParaRuby::Cluster.local(1, key:) }
  end

  # Kubernetes and systemd leave a secret as root's, with mode 0440.
  def test_only_another_users_key_may_be_read_through_its_group
    skip "only root can be another user" unless Process.uid.zero?
    key = copy_of_key(0o440)
    File.chmod(0o755, folder)
    script = <<~RUBY
      ParaRuby.connect(#{daemon.address.dump}, key: #{daemon.key.dump}) { nil }
      Process.egid = 65_534
      Process.euid = 65_534
      p((ParaRuby.connect(#{daemon.address.dump}, key: #{key.dump}) { :used } rescue $!.message[/chmod 600/]))
    RUBY
    outputs = [0, 65_534].map { |owner| File.chown(owner, 65_534, key) && run_ruby(script) }

    assert_equal [":used\n", %("chmod 600"\n)], outputs
  end
end
