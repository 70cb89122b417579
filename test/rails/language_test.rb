# frozen_string_literal: true

# The whole `language` suite again, as a Rails application would run it.
ENV["TEST_BACKENDS"] = "embedded"
require "logger" # which ActiveSupport 6.1 needs, and does not load
require "active_support"
require "active_support/all"

Dir[File.expand_path("../language/*_test.rb", __dir__)].each { |file| require file }
