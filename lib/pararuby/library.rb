# frozen_string_literal: true

require_relative "ndarray"
require_relative "rng"
require_relative "difference_array"
require_relative "cuda_kernel"
require_relative "cluster"

# The first use loads all the library, so that a later call from a trap handler needs no `require`. The launchers are
# left out, since they bring much of the standard library with them.
module ParaRuby
  (PARTS.values.flatten - [:Launch]).each { |name| const_get(name) }
end
