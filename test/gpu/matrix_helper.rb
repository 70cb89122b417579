# frozen_string_literal: true

require_relative "gpu_helper"
require_relative "workloads"

# Runs the workloads in every way of splitting them, and with a failure at each call of the driver.
class MatrixTest < GpuTest
  MEMORY = 2**18
  WORKLOADS = File.expand_path("workloads", __dir__)
  # Speeds are remembered for each limit on threads, so with a new one an estimator starts afresh.
  SETTINGS = [{ split: 0 }, { split: 0.3 }, { split: 1 }, { device: :gpu }, { split: :sampled, threads: 101 },
              { split: :adaptive, threads: 102 }].freeze

  # The data is ten times each GPU's memory. A line says, for each of the settings, whether the answer was right and
  # which devices had a part in it.
  def assert_same_at_every_split(names, gpus:)
    cases = names.product(SETTINGS) - [[:by_key, { device: :gpu }]]
    lines = lines_on_test_driver(<<~RUBY, gpus:, memory: MEMORY)
      require #{WORKLOADS.dump}
      values = Workloads.numbers(#{MEMORY} * 10 / 8 + 50)
      answers = #{names}.to_h { [_1, Workloads.answer(_1, values)] }
      binary = values.pack("E*")
      #{cases}.each do |name, settings|
        fresh = ParaRuby.from_binary(binary, dtype: :float64)
        result = nil
        report = ParaRuby.profile { result = ParaRuby.with(**settings) { Workloads.run(name, fresh) } }
        kinds = report.devices.select { _1.elements.positive? }.map(&:kind)
        puts [name, settings, result.eql?(answers[name]) ? "right" : "wrong", *kinds].join(" ")
      end
    RUBY

    assert_equal cases.size, lines.size, lines.join("\n")
    cases.zip(lines) { |(name, settings), line| assert_match(/ right#{kinds(name, settings, gpus)}\z/, line) }
  end

  # reduce_by gathers from all the values, which is a pass that only the CPU has room for, and a CPU factors the
  # panels of every solve. An estimator goes by speeds, so its choices are tested in virtual time, in native/policy.
  def kinds(name, settings, gpus)
    return " cpu" if settings == { split: 0 }
    return "( cpu)?( gpu)*" if settings[:split].is_a?(Symbol)
    return "( cpu)?( gpu)*" if %i[axis product solve].include?(name) && settings == { device: :gpu }

    has_cpu = %i[by_key solve].include?(name) || ![{ split: 1 }, { device: :gpu }].include?(settings)
    "#{" cpu" if has_cpu}#{" gpu" * gpus}"
  end

  # Each `step`th call fails, in a fresh child so that those of the start-up get their turn too. The child then does
  # the work again. Gives the distinct outcomes: "right" or an error's class for each of the two, and the warnings.
  def outcomes_of_failures(name, kind, step: 1, gpus: 1, **settings)
    lines = lines_on_test_driver(<<~RUBY, gpus:)
      #{preparation(name, settings)}
      1.step(by: #{step}) do |at|
        Process.wait(fork do
          first = nil
          exit!(7) unless CudaDriver.failing(#{kind.inspect}, at:) { first = work.call }
          puts "\#{first} \#{work.call} \#{warnings}"
          exit!(0)
        end)
        break if $?.exitstatus == 7

        abort "call \#{at}: \#{$?}" unless $?.success?
      end
    RUBY
    assert_operator lines.size * step, :>, 20
    lines.uniq.sort
  end

  # Defines `work`, whose passes must stream, and `warnings`. The CPU's kernels are loaded for the children to share.
  def preparation(name, settings) = <<~RUBY
    require #{WORKLOADS.dump}
    values = Workloads.numbers(6000)
    answer = Workloads.answer(#{name.inspect}, values)
    Workloads.run(#{name.inspect}, ParaRuby.array(values))
    warnings = 0
    Warning.define_singleton_method(:warn) { |*, **| warnings += 1 }
    work = lambda do
      result = ParaRuby.with(**#{{ gpu_memory: 80_000, **settings }}) { Workloads.run(#{name.inspect}, ParaRuby.array(values)) }
      result.eql?(answer) ? "right" : "wrong"
    rescue ParaRuby::Error => e
      e.class.name.delete_prefix("ParaRuby::")
    end
  RUBY

  # A failure that a second try overcomes needs no warning, nor does one that only leaves the host with no GPU.
  def assert_survives_failures(name, kind, **options)
    outcomes = outcomes_of_failures(name, kind, **options)

    assert_empty outcomes - ["right right 0", "right right 1"], "#{name}, #{kind}, #{options}"
    assert_includes outcomes, "right right 1" unless kind == :out_of_memory
  end
end
