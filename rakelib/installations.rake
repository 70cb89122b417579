# frozen_string_literal: true

require_relative "support/conda"
require_relative "support/prebuilt_gem"
require_relative "support/suites"

namespace :gem do
  desc "Build the gem that needs no compiler, in pkg/"
  task(:prebuilt) { PrebuiltGem.new.write }
end

namespace :test do
  desc "Install the source gem against a current gRPC in a scratch folder, and use it from there"
  task(:gem) { Suites.run([Suites.minitest("installed gem", ["test/hosts/installed_gem.rb"])]) }

  desc "Install the prebuilt gem where there is no compiler, and use it there and through ssh (needs root)"
  task prebuilt: "gem:prebuilt" do
    require_relative "support/debian_roots"

    neighbours = File.expand_path("build/neighbours")
    # conda-forge's Ruby builds extensions with conda-forge's compiler.
    sh({ "PATH" => "#{ENV.fetch("PATH")}:#{PrebuiltGem.toolchain}/bin" }, Conda.ruby("3.4").sub(/ruby\z/, "gem"),
       "install", "--no-document", "--install-dir", neighbours, "grpc", "google-protobuf", "polars-df")
    variables = { "TEST_GEM" => PrebuiltGem.path, "TEST_BARE_ROOT" => DebianRoots.bare,
                  "TEST_RUBY_ROOT" => DebianRoots.with_ruby, "TEST_SYSROOT" => PrebuiltGem.sysroot,
                  "TEST_RUBIES" => PrebuiltGem::RUBIES.map { Conda.ruby(_1) }.join(" "), "TEST_NEIGHBOURS" => neighbours }
    suites = %w[bare_hosts neighbours].map { Suites.minitest(_1, ["test/prebuilt/#{_1}.rb"]).with(variables) }
    Suites.run(suites.map { Suites.in_namespaces(_1) })
  end

  desc "Install with Bundler, with a current GCC (CURRENT_GXX=its g++), and the daemon with CMake alone"
  task :installations do
    ENV["CURRENT_GXX"] ||= Conda.program("g++", folder: "gcc", packages: ["gxx"], instead: "name one in CURRENT_GXX")
    Suites.run([Suites.minitest("other installations", ["test/hosts/other_installations.rb"])])
  end
end
