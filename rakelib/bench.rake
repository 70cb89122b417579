# frozen_string_literal: true

require_relative "support/benchmarks"

desc "Time ParaRuby beside its peers (ONLY=names SCALE=0.1 PYTHON=one that has NumPy and Numba; DOCS=1 to keep it)"
task(:bench) { Benchmarks.new.run(:side_by_side) }

namespace :bench do
  desc "Time the further programs beside Numba"
  task(:programs) { Benchmarks.new.run(:programs) }

  desc "Time Ruby loops of small steps beside the same loops compiled whole by Numba"
  task(:loops) { Benchmarks.new.run(:loops) }

  desc "Time every public operation beside NumPy and Numo, the worst first (SIZES=elements CALLS=a pattern)"
  task(:calls) { Benchmarks.new.run(:calls) }

  desc "Time each workload at a tenth and at ten times its size"
  task(:growth) { Benchmarks.new.run(:growth) }

  desc "Time each workload with GCC, and with AVX2 only"
  task(:variants) { Benchmarks.new.run(:variants) }

  desc "Run bench and each of the above"
  task(:all) { Benchmarks.new.run(:side_by_side, :programs, :loops, :calls, :variants, :growth) }
end
