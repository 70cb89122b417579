# frozen_string_literal: true

namespace :test do
  desc "Run the cases that are too slow or too big for bin/test, at full size (needs 8 GB of memory)"
  task(:long) { ruby "-Ilib", "-Itest", "test/runtime/full_size.rb" }
end
