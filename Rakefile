# frozen_string_literal: true

# The tasks are in rakelib/, one file per concern. `rake -T` lists them.
task default: :test
