# frozen_string_literal: true

# Programs from conda-forge, each set in a folder of its own under build/.
module Conda
  # Gives the path of `program`, after installing the packages if they are not there yet. `instead`
  # tells a user who has no micromamba what to do.
  def self.program(program, folder:, packages:, instead:)
    prefix = File.expand_path("../../build/conda/#{folder}", __dir__)
    path = File.join(prefix, "bin", program)
    return path if File.executable?(path)

    puts "Installing #{packages.join(" ")} from conda-forge in #{prefix}"
    installed = system(*command(prefix, packages))
    abort "micromamba #{installed.nil? ? "is not installed" : "failed"}. Without it, #{instead}." unless installed
    path
  end

  def self.command(prefix, packages)
    ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
     *packages]
  end

  def self.ruby(version)
    program("ruby", folder: "ruby-#{version}", packages: ["ruby=#{version}"], instead: "there is no Ruby #{version}")
  end
end
