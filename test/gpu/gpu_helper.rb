# frozen_string_literal: true

require_relative "../helper"
require_relative "../support/daemon"
require_relative "../support/gpu"

# Tests of the CUDA device. They share their blocks where they can, since each kernel takes the test driver a second.
class GpuTest < ParaRubyTest
  PRIME = 1_000_003
  # Joins the hashes of two strings, each with the base raised to its length. Any change of order shows.
  CONCATENATE = proc do |(left, left_power), (right, right_power)|
    [(left * right_power + right) % PRIME, left_power * right_power % PRIME]
  end

  def on_gpu(**settings, &) = ParaRuby.with(device: :gpu, **settings, &)

  def on_cpu(&) = ParaRuby.with(device: :cpu, &)

  def numbers(size) = Array.new(size) { |i| (i * 7919 % 1009) - 500 }

  def scale(array, factor = 3) = array.map { |x| x * factor }

  def hash_of(array) = array.map { |x| [x % PRIME, 31] }.reduce(check: false, &CONCATENATE).first

  def hash_in_ruby(values) = values.inject(0) { |hash, x| (hash * 31 + x) % PRIME }

  # Element i is i, unless it faults or never ends. Those before `slow` take a while first.
  def hazards(size, faults: [-1, -1], endless_from: size, slow: 0)
    first, second = faults
    ParaRuby.tabulate(size) do |i|
      left = i < slow ? 20_000 : 0
      left -= 1 while left.positive? || i >= endless_from && (left &= 1)
      raise KeyError, "hazard" if i == first || i == second

      i + left
    end
  end

  # How many elements each device computed in the block, as [kind, elements].
  def shares(&) = ParaRuby.profile(&).devices.map { [_1.kind, _1.elements] }.reject { _1.last.zero? }

  def bytes_moved(&) = ParaRuby.profile(&).bytes_moved

  # What a script prints, with the test driver whatever this process has.
  def lines_on_test_driver(script, env: {}, **machine)
    support = File.expand_path("../support/cuda_driver", __dir__)
    run_ruby(<<~RUBY, env: CudaDriver.env(**machine).merge(env), timeout: 600).lines(chomp: true)
      require #{support.dump}
      $stdout.sync = true
      def on_gpu(&) = ParaRuby.with(device: :gpu, &)
      def scale(array, factor = 3) = array.map { |x| x * factor }

      def attempt
        p yield
      rescue ParaRuby::Error => e
        puts "\#{e.class}: \#{e.message}"
      end
      #{script}
    RUBY
  end
end
