# frozen_string_literal: true

require_relative "remote_test_case"

class SecurityTest < RemoteTestCase
  def assert_refused(daemon, cause, **options)
    assert_error(ParaRuby::AuthenticationError, daemon.address, cause) do
      ParaRuby.connect(daemon.address, **options) { flunk "the block ran" }
    end
    refute_includes daemon.log, "session"
  end

  def test_no_key_another_key_and_plaintext_open_no_session
    other = File.join(folder, "other.pem")
    pararuby("keygen", other)

    Daemon.run do |own|
      assert_refused(own, "another key than #{folder}/pararuby/cluster.pem")
      assert_refused(own, "another key than #{other}", key: other)
      assert_refused(own, "requires its key", insecure: true)
      assert_equal(45, own.connect { ParaRuby.range(10).sum })
    end
  end

  def test_an_insecure_worker_is_used_only_on_request
    Daemon.run(insecure: true) do |own|
      assert_refused(own, "runs with --insecure")
      assert_equal(45, own.connect { ParaRuby.range(10).sum })
    end
  end

  def test_the_default_key_is_made_on_first_use_and_a_copy_is_all_the_setup
    file = File.join(folder, "pararuby", "cluster.pem")
    assert_raises(ParaRuby::AuthenticationError) { ParaRuby.connect(daemon.address) }

    assert_equal 0o600, File.stat(file).mode & 0o777
    FileUtils.cp(daemon.key, file)

    assert_equal [daemon.address], ParaRuby.connect(daemon.address).workers
  end

  def test_a_missing_or_damaged_key_file_is_named
    file = File.join(folder, "key.pem")

    assert_error(ParaRuby::AuthenticationError, file, "No such file") { ParaRuby.connect(daemon.address, key: file) }
    File.write(file, File.read(daemon.key)[0, 400])

    assert_error(ParaRuby::AuthenticationError, file, "damaged") { ParaRuby.connect(daemon.address, key: file) }
  end

  def test_a_worker_that_comes_back_with_a_new_key_is_refused
    Daemon.run do |own|
      own.connect
      File.delete(own.key)
      own.restart

      assert_error(ParaRuby::AuthenticationError, "another key") { ParaRuby.range(10).sum }
    end
  end
end
