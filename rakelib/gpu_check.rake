# frozen_string_literal: true

namespace :gpu do
  check = lambda do |default_report, **options|
    require_relative "support/gpu_check"

    report = ENV.fetch("REPORT", default_report)
    only = %i[parts rows files].to_h { [_1, ENV.fetch(_1.to_s.upcase, nil)&.scan(/[^\s,]+/)] }
    failures = GpuCheck::Run.new(report, only:, **options).call
    failures.empty? ? puts("The report is in #{report}") : abort("The GPU check failed; its report is in #{report}")
  end

  desc "On a GPU host: benchmarks, tests and compute-sanitizer, in 9 minutes (PARTS= ROWS= FILES= REPORT= PYTHON=)"
  task(:check) { check.call("tmp/gpu-check.txt") }

  desc "Rehearse gpu:check on the test driver, at tiny sizes (PARTS= ROWS= FILES= REPORT=)"
  task :rehearse do
    require_relative "../test/support/cuda_driver"

    check.call("tmp/gpu-rehearsal.txt", test_driver: CudaDriver.env)
  end
end
