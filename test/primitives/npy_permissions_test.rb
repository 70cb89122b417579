# frozen_string_literal: true

require "helper"
require "fiddle"
require "support/npy_files"

# Saving over a file gives nobody access that they did not have.
class NpyPermissionsTest < ParaRubyTest
  include NpyFiles

  ACCESS = "system.posix_acl_access"
  NOBODY = 65_534

  # The owner and one other user may write, and the file's group has `group`.
  def acl(group: 0)
    entries = [[0x01, 6, -1], [0x02, 6, NOBODY], [0x04, group, -1], [0x10, 6, -1], [0x20, 0, -1]]
    [2, *entries.flatten].pack("L<#{"S<S<l<" * entries.size}")
  end

  def libc(name, *arguments)
    types = arguments.map { _1.is_a?(String) ? Fiddle::TYPE_VOIDP : Fiddle::TYPE_LONG }
    Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], types, Fiddle::TYPE_INT).call(*arguments)
  end

  def set(file, name, value)
    return if libc("setxattr", file, name, value, value.bytesize, 0).zero?

    Fiddle.last_error == Errno::EOPNOTSUPP::Errno ? skip("this file system lacks #{name}") : flunk(name)
  end

  def get(name)
    buffer = "\0".b * 256
    libc("getxattr", path, name, buffer, buffer.size).then { buffer[0, _1] }
  end

  def save = ParaRuby.array([1, 2]).save_npy(path)

  def save_as_nobody
    skip "only root can be another user" unless Process.uid.zero?
    File.chmod(0o777, @folder)
    run_ruby(<<~RUBY)
      array = ParaRuby.array([1]).tap(&:to_a)
      Process.groups = []
      Process.egid = #{NOBODY}
      Process.euid = #{NOBODY}
      array.save_npy(#{path.dump})
    RUBY
  end

  def test_an_acl_and_the_users_attributes_are_kept
    save
    set(path, ACCESS, acl)
    set(path, "user.origin", "run 7")
    save

    assert_equal [acl, "run 7", 0o660], [get(ACCESS), get("user.origin"), File.stat(path).mode & 0o777]
  end

  def test_a_file_without_an_acl_does_not_gain_the_folders
    save
    File.chmod(0o640, path)
    set(@folder, "system.posix_acl_default", acl)
    save

    assert_equal [nil, 0o640], [get(ACCESS), File.stat(path).mode & 0o777]
  end

  def test_a_group_that_cannot_be_kept_does_not_pass_its_access_on
    save
    File.chmod(0o662, path)
    save_as_nobody

    assert_equal [NOBODY, 0o622], [File.stat(path).gid, File.stat(path).mode & 0o777]
    File.chown(0, 0, path)
    set(path, ACCESS, acl(group: 4))
    save_as_nobody

    assert_equal acl(group: 0), get(ACCESS)
  end
end
