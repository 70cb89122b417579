# frozen_string_literal: true

require "fileutils"
require "open3"
require "tempfile"
require_relative "jobs"

# Copies into a folder of binaries the shared libraries that they need, and gives those new names and new symbols.
# Whatever else a process loads, before or after, can then neither stand in for them nor be replaced by them.
class VendoredLibraries
  PREFIX = "pararuby_"
  # glibc itself depends on libgcc_s, and a process must have only one unwinder.
  HOST_LIBRARY = /\A(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|gcc_s))\.so/

  def initialize(folder, toolchain)
    @folder = folder
    @toolchain = toolchain
    @own = Dir["#{folder}/**/*"].select { File.file?(_1) && File.binread(_1, 4) == "\x7fELF" }
    @names = {} # from each library's usual name to its new one
  end

  # Gives the paths of the originals.
  def add(also:)
    (@own.flat_map { needed_by(_1) } + also).each { copy(_1) }
    copies = @names.values.map { File.join(@folder, _1) }
    # Our own C++ symbols include instances of the standard templates, which other libraries have too.
    symbols = copies.flat_map { defined_by(_1) } | @own.flat_map { defined_by(_1) }.grep(/\A_Z(?!N8pararuby)/)
    Tempfile.create do |map|
      map.puts(symbols.map { "#{_1} #{PREFIX}#{_1}" })
      map.flush
      Jobs.map(@own + copies) { relink(_1, map.path) }
    end
    @names.keys.map { File.realpath(original(_1)) }
  end

  private

  def original(name) = File.join(@toolchain, "lib", name)

  def copy(name)
    return if name.match?(HOST_LIBRARY) || name.start_with?("libpararuby_") || @names.key?(name)

    @names[name] = name.sub("lib", "lib#{PREFIX}")
    # OpenSSL and gRPC would read settings from where they were installed, which on a user's host anyone might create.
    contents = File.binread(original(name)).gsub(@toolchain.b, File::NULL.ljust(@toolchain.bytesize, "/"))
    File.binwrite(File.join(@folder, @names[name]), contents, perm: 0o755)
    needed_by(original(name)).each { copy(_1) }
  end

  def needed_by(binary) = tool("patchelf", "--print-needed", binary).split

  def defined_by(binary)
    tool("nm", "--dynamic", "--defined-only", "--portability", binary).scan(/^([^\s@]+)\S* [^A]/).flatten
  end

  def relink(binary, map)
    tool("strip", "--strip-unneeded", binary)
    tool("patchelf", "--rename-dynamic-symbols", map, binary)
    replacements = @names.slice(*needed_by(binary)).flat_map { ["--replace-needed", *_1] }
    soname = @own.include?(binary) ? [] : ["--set-soname", File.basename(binary)]
    tool("patchelf", *replacements, *soname, binary) if (replacements + soname).any?
    tool("patchelf", "--force-rpath", "--set-rpath", File.dirname(binary) == @folder ? "$ORIGIN" : "$ORIGIN/..", binary)
  end

  def tool(name, *arguments)
    output, complaint, status = Open3.capture3({ "PATH" => "#{@toolchain}/bin:#{ENV.fetch("PATH")}" }, name, *arguments)
    status.success? ? output : abort("#{name} #{arguments.last}: #{complaint}")
  end
end
