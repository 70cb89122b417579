# frozen_string_literal: true

require "helper"
require "json"
require "tmpdir"

class SettingsTest < ParaRubyTest
  on_each_backend

  def squares(size) = ParaRuby.tabulate(size) { |i| i * i }

  def test_with_gives_the_value_of_its_block_and_computes_an_array
    assert_equal 14, ParaRuby.with(device: :cpu, threads: 1, split: 0.3, progress: false) { squares(4).sum }
    assert_includes ParaRuby.with(gpu_memory: 2**30) { squares(4) }.explain, "Nothing is pending"
  end

  def test_settings_count_when_work_runs_and_only_in_this_fiber
    skip "needs a worker without a GPU" if ParaRuby.devices.any? { |device| device.kind == :gpu }
    pending = squares(4)
    ParaRuby.with(device: :gpu) do
      assert_error(ParaRuby::DeviceError, /GPU/) { pending.sum }
      assert_equal 14, Fiber.new { pending.sum }.resume
    end

    assert_equal 14, pending.sum
  end

  def test_configure_sets_what_with_does_not
    ParaRuby.configure(threads: 1, split: :sampled)

    assert_equal [2, :sampled], ParaRuby.with(threads: 2) { %i[threads split].map { internal(:Settings)[_1] } }
  ensure
    ParaRuby.configure(threads: nil, split: :adaptive)
  end

  def test_bad_settings_are_named
    { device: :tpu, split: 1.5, threads: 0, gpu_memory: -1, progress: "yes", worker: nil }.each do |name, value|
      assert_error(ArgumentError, name.to_s) { ParaRuby.with(name => value) { flunk } }
      assert_error(ArgumentError, name.to_s) { ParaRuby.configure(name => value) }
    end
    assert_raises(ArgumentError) { ParaRuby.with(threads: 1) }
  end

  def test_devices
    processors = ParaRuby.devices.select { |device| device.kind == :cpu }

    assert_equal({ "two_devices" => 2, "cluster" => 3 }.fetch(backend, 1), processors.size)
    processors.each do |device|
      assert_equal %w[daemon cluster].include?(backend), !device.worker.nil?
      refute_empty device.name
      assert_predicate device.memory, :positive?
    end
  end

  def test_profiles_nest
    inner = nil
    outer = ParaRuby.profile do
      squares(1000).sum
      inner = ParaRuby.profile { squares(500) }
    end

    assert_equal([[2, 1500], [1, 500]], [outer, inner].map { [_1.kernels, _1.devices.sum(&:elements)] })
    assert_predicate outer.devices.sum(&:seconds), :positive?
    assert_match(/kernels: 2.*^worker +kind +elements +share +seconds +idle\b.* cpu /m, outer.to_s)
  end

  def test_data_is_sent_once_and_results_stay
    source = ParaRuby.array([1] * 1000)
    result = nil
    moved = internal(:Settings).with({ policy: nil }) do
      [ParaRuby.profile { result = source + 1 }, ParaRuby.profile { (source + result).sum },
       ParaRuby.profile { [source.to_a, result.to_a] }].map(&:bytes_moved)
    end

    assert_equal %w[daemon cluster gpu].include?(backend) ? [8000, 0, 8000] : [0, 0, 0], moved
  end

  def test_a_profile_saves_a_trace
    events = Dir.mktmpdir do |folder|
      ParaRuby.profile { squares(1000) }.save("#{folder}/trace.json")
      JSON.parse(File.read("#{folder}/trace.json")).fetch("traceEvents")
    end
    kernels = events.select { |event| event["name"] == "kernel" }

    assert_equal(1000, kernels.sum { |event| event.dig("args", "elements") })
    assert(kernels.all? { |event| event["ph"] == "X" && event.values_at("ts", "dur", "pid", "tid").all?(0..) })
  end
end
