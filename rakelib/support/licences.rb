# frozen_string_literal: true

require "fileutils"
require "json"

# Gathers the licences of the packages whose code is shipped, each in a folder with the package's name and version.
class Licences
  def initialize(folder)
    @folder = folder
  end

  # Of the packages in a conda folder that hold one of the files or have one of the names.
  def add_conda(prefix, named:, holding: [])
    files = holding.map { _1.delete_prefix("#{File.realpath(prefix)}/") }
    Dir["#{prefix}/conda-meta/*.json"].map { JSON.load_file(_1) }.each do |package|
      next unless named.include?(package["name"]) || package["files"].intersect?(files)

      texts = Dir["#{package["extracted_package_dir"]}/info/licenses/*"] +
              package["files"].grep(%r{\Ashare/licenses/}).map { File.join(prefix, _1) }
      add("#{package["name"]}-#{package["version"]}", *texts)
    end
  end

  def add_debian(package) = add(package, "/usr/share/doc/#{package}/copyright", "/usr/share/common-licenses/Apache-2.0")

  def add(name, *texts)
    abort "#{name} comes with no licence." if texts.empty?
    FileUtils.cp_r(texts, FileUtils.mkdir_p(File.join(@folder, name)).first)
  end
end
