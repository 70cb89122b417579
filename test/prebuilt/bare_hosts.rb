# frozen_string_literal: true

require_relative "installed"

# The prebuilt gem on hosts that have no compiler: minimal Debian systems, and a glibc 2.28 with nothing else.
class BareHostsTest < PrebuiltTest
  USER = 7117
  HOME = "/home/visitor"

  def setup = @mounts = []

  def teardown = @mounts.reverse_each { system("umount", "--lazy", _1, exception: true) }

  def test_a_user_installs_and_uses_it_also_with_a_read_only_home
    root = enter("TEST_RUBY_ROOT")
    FileUtils.install(GEM, FileUtils.mkdir("#{root}/tmp/pkg").first, mode: 0o644)

    assert_empty Dir["#{root}/usr/bin/{cc,c++,gcc*,g++*,clang*,ld,as,make}"]
    assert_operator(processor_seconds { visit(root, "gem install --user-install pkg/*.gem") }, :<, 15)
    assert_match(/^ok +cache/, use(root))
    FileUtils.rm_r("#{root}#{HOME}/.cache")
    system("mount", "-o", "remount,ro", "#{root}#{HOME}", exception: true)

    assert_match(/^note +cache .*nothing can be written/, use(root))
  end

  def test_ssh_sends_the_worker_once_to_a_host_without_ruby
    root = enter("TEST_BARE_ROOT")
    options = Site.ssh_options_for_visitor(USER, HOME, root)
    script = "require 'pararuby'; #{WORK}; ParaRuby::Cluster.ssh('first', 'second', ssh_options: #{options}) { p work }"
    kept = -> { Dir["#{root}#{HOME}/.cache/pararuby/worker-*"].to_h { [_1, File.stat(_1).ino] } }

    assert_empty Dir["#{root}/usr/bin/{ruby*,cc,c++}"]
    assert_equal [[ANSWER], 1], [on_this_host(script), (first = kept.call).size]
    assert_equal [[ANSWER], first], [on_this_host(script), kept.call]
    File.write("#{first.keys.first}/pararuby-worker", "damaged")

    assert_equal [[ANSWER], first.keys], [on_this_host(script), kept.call.keys]
    FileUtils.rm_r(first.keys)
    system("mount", "-o", "remount,ro", "#{root}#{HOME}", exception: true)

    assert_match(/copy of the worker to first.*Read-only file system/m,
                 attempt(RbConfig.ruby, "-e", script, env: { "GEM_PATH" => gem_home }).first)
  end

  def test_the_dockerfiles_commands_give_a_worker
    root = enter("TEST_BARE_ROOT")
    dockerfile = File.read(File.expand_path("../../deploy/Dockerfile", __dir__)).gsub("\\\n", "")
    mount("--bind", File.dirname(GEM), "#{root}/gems")
    mount("-t", "tmpfs", "none", "#{root}/opt")
    succeed("chroot", root, "sh", "-ec", dockerfile[/^RUN --mount=\S+ (.*)/, 1])

    assert_serves root, dockerfile[/^ENTRYPOINT \["(.*)"\]/, 1]
  end

  def test_the_worker_needs_only_the_oldest_glibc
    root = File.join(Site.folder, "oldest")
    mount("--bind", native, "#{root}/native")
    libraries = Dir["#{ENV.fetch("TEST_SYSROOT")}/lib64/{ld-linux*,lib{c,m,dl,rt,pthread,resolv}.so.[0-9]}",
                    "#{ENV.fetch("TEST_SYSROOT")}/../../lib/libgcc_s.so.1"]
    FileUtils.install(libraries, FileUtils.mkdir_p("#{root}/lib64").first, mode: 0o755)
    add_system_folders(root)
    binaries = Dir["#{native}/**/{*.so*,pararuby-*}"].select { File.file?(_1) }
    newest = succeed("objdump", "-p", *binaries).scan(/ GLIBC_([\d.]+)/).flatten.max_by { Gem::Version.new(_1) }

    assert_operator Gem::Version.new(newest), :<=, Gem::Version.new("2.28")
    assert_serves root, "/native/pararuby-worker"
  end

  private

  def mount(*arguments, folder)
    FileUtils.mkdir_p(folder)
    system("mount", *arguments, folder, exception: true)
    @mounts << folder
  end

  # Gives the path of that system, with an empty home and an empty /tmp.
  def enter(variable)
    File.join(Site.folder, "root").tap do |root|
      mount("--bind", ENV.fetch(variable), root)
      mount("-t", "tmpfs", "-o", "uid=#{USER},gid=#{USER},mode=755", "none", "#{root}#{HOME}")
      add_system_folders(root)
    end
  end

  def add_system_folders(root)
    mount("-t", "tmpfs", "none", "#{root}/tmp")
    %w[/proc /dev].each { mount("--bind", _1, "#{root}#{_1}") }
  end

  def in_root(root) = ["chroot", "--userspec=#{USER}:#{USER}", root]

  def visit(root, script, *arguments)
    succeed(*in_root(root), "sh", "-ec", "cd /tmp; #{script}", "sh", *arguments, env: { "HOME" => HOME })
  end

  def processor_seconds
    before = Process.times
    yield
    Process.times.then { _1.cutime + _1.cstime - before.cutime - before.cstime }
  end

  # Each example checks its own result. Gives what the doctor says.
  def use(root)
    gems = Dir["#{root}#{HOME}/.local/share/gem/ruby/*"].first.delete_prefix(root)
    examples = Dir.glob("#{gems[1..]}/gems/pararuby-*/examples/*.rb", base: root).grep_v(/cuda_kernel/)

    refute_empty examples
    examples.each { visit(root, 'ruby "/$@"', _1, *("300" if _1.end_with?("hpl.rb"))) }

    assert_equal [ANSWER] * 2, visit(root, 'ruby -e "$1"', HERE_AND_ON_WORKERS).lines(chomp: true)
    findings = visit(root, "#{gems}/bin/pararuby doctor")

    assert_match(/^ok +compiler .*pararuby-clang.*^ok +OpenBLAS/m, findings)
    findings
  end

  def assert_serves(root, program)
    command = [*in_root(root), program, "--insecure", "--listen=127.0.0.1:0"]
    IO.popen({ "HOME" => "/tmp" }, command, err: %i[child out]) do |daemon|
      log = +""
      address = daemon.each_line.lazy.filter_map { (log << _1)[/listening on (\S+)/, 1] }.first || flunk(log)
      script = "require 'pararuby'; #{WORK}; ParaRuby.connect('#{address}', insecure: true) { p work }"

      assert_equal [ANSWER], on_this_host(script)
    ensure
      Process.kill(:TERM, daemon.pid)
    end
  end
end
