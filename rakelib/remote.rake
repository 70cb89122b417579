# frozen_string_literal: true

namespace :test do
  desc "Test the daemon with huge arrays, long kernels and frozen peers (minutes, and 12 GiB of memory)"
  task(:remote_slow) { ruby "-Ilib", "-Itest", "test/remote/slow.rb" }
end
