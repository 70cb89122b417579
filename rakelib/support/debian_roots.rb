# frozen_string_literal: true

require "fileutils"

# Minimal Debian systems under build/, of this machine's release and from its mirror. Making them needs root.
module DebianRoots
  class << self
    def bare
      made("bare") do |root|
        release = File.read("/etc/os-release")[/^VERSION_CODENAME=(\w+)/, 1]
        mirror = IO.popen(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Release: #{release}"], &:gets).chomp
        run "debootstrap", "--variant=minbase", release, root, mirror
      end
    end

    def with_ruby
      made("ruby") do |root|
        run "cp", "--archive", bare, root
        run "chroot", root, "apt-get", "install", "--yes", "--no-install-recommends", "ruby"
      end
    end

    private

    # A root gets its name only once it is whole.
    def made(name)
      root = File.expand_path("../../build/debian/#{name}", __dir__)
      return root if File.directory?(root)

      FileUtils.rm_rf(part = "#{root}.part")
      FileUtils.mkdir_p(File.dirname(root))
      yield part
      File.rename(part, root)
      root
    end

    def run(*command) = system({ "DEBIAN_FRONTEND" => "noninteractive" }, *command, out: File::NULL, exception: true)
  end
end
