# frozen_string_literal: true

require "fileutils"
require "minitest/autorun"
require "open3"
require "tmpdir"

# The build's check of which folder may include which.
class LayersTest < Minitest::Test
  SCRIPT = File.expand_path("../../cmake/layers.cmake", __dir__)

  def test_an_include_may_point_only_downward
    assert_nil complaint("worker/cpu/run/a.h", "ir/tree.h")
    assert_match(%r{ir/a.h may not use worker/emit}, complaint("ir/a.h", "worker/emit/emitter.h"))
    assert_match(%r{may not use worker/cpu/sinks}, complaint("worker/cpu/run/a.cpp", "worker/cpu/sinks/sinks.h"))
  end

  def test_the_client_sees_only_the_workers_interface
    assert_nil complaint("ext/pararuby/cluster/a.h", "worker/interface/worker.h")
    assert_match(%r{may not use worker/store}, complaint("ext/pararuby/cluster/a.h", "worker/store/chunk.h"))
  end

  def test_a_new_folder_needs_a_place
    assert_match(%r{ir/new has no place}, complaint("ir/new/a.h", "ir/tree.h"))
  end

  private

  def complaint(file, included)
    Dir.mktmpdir do |root|
      FileUtils.mkdir_p(File.dirname("#{root}/#{file}"))
      File.write("#{root}/#{file}", "#include \"#{included}\"\n")
      output, status = Open3.capture2e("cmake", "-DROOT=#{root}", "-P", SCRIPT)
      output.gsub(/\s+/, " ") unless status.success?
    end
  end
end
