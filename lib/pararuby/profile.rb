# frozen_string_literal: true

require_relative "profile/table"
require_relative "profile/timeline"
require_relative "profile/trace"

module ParaRuby
  # What ParaRuby.profile reports.
  class Profile
    Device = Struct.new(:worker, :kind, :elements, :seconds, :share, :idle_seconds)
    # `amount` counts elements, compilations or bytes. `start` is in seconds since the profile began. `estimate` is the
    # share that a kernel's device was thought to deserve when the kernel ended, or 0 if it was alone.
    Event = Struct.new(:kind, :worker, :device, :start, :seconds, :amount, :estimate)

    # @private
    def self.record(&)
      recorder = Native::Recorder.new
      Settings.with({ recorders: [*Settings[:recorders], recorder] }, &)
      new(recorder.record)
    end

    # The number of fused passes that ran.
    # @example
    #   ParaRuby.profile { (ParaRuby.range(100) * 2 + 1).sum }.kernels # => 1
    attr_reader :kernels
    # Runs of the C++ compiler or NVRTC. A cached kernel needs none.
    # @example
    #   ParaRuby.range(100).sum
    #   ParaRuby.profile { ParaRuby.range(200).sum }.compilations # => 0
    attr_reader :compilations
    # Bytes of arrays sent to or fetched from other hosts and GPUs.
    # @example
    #   ParaRuby.profile { ParaRuby.range(100).sum }.bytes_moved # => 0
    attr_reader :bytes_moved
    # Each with its `worker`, `kind`, `elements`, `seconds`, `share` and `idle_seconds`.
    # @example
    #   ParaRuby.profile { ParaRuby.range(100).sum }.devices.sum(&:elements) # => 100
    attr_reader :devices
    # Of solves in mixed precision: the steps of refinement, and how many had to factor again in float64.
    # @example
    #   hilbert = ParaRuby.tabulate(12, 12) { |i, j| 1.0 / (i + j + 1) }
    #   ParaRuby.profile { ParaRuby.solve(hilbert, ParaRuby.ones(12)) }.fallbacks # => 1
    attr_reader :refinements, :fallbacks

    def initialize(record)
      @kernels, @compilations, @bytes_moved, devices, events, @refinements, @fallbacks = record
      @devices = devices.map { |fields| Device.new(*fields).freeze }.freeze
      @events = events.map { |fields| Event.new(*fields) }
    end

    # The totals, and a table of the devices.
    # @example
    #   ParaRuby.profile { ParaRuby.range(100).sum }.to_s[0, 10] # => "kernels: 1"
    def to_s
      ["kernels: #{kernels}, compilations: #{compilations}, bytes moved: #{bytes_moved}",
       *Table.new(timelines).lines].join("\n")
    end

    # The totals.
    # @example
    #   ParaRuby.profile { 1 + 1 }.inspect # => "#<ParaRuby profile kernels=0 compilations=0 bytes_moved=0>"
    def inspect = "#<ParaRuby profile kernels=#{kernels} compilations=#{compilations} bytes_moved=#{bytes_moved}>"

    # Writes a trace that ui.perfetto.dev opens: a process per worker, and a thread per device or other activity.
    # @example
    #   ParaRuby.profile { ParaRuby.range(100).sum }.save("trace.json")
    #   File.exist?("trace.json") # => true
    def save(path)
      Aside.call { require "json" }
      trace = Trace.new(timelines, @events.reject { |event| event.kind == :kernel })
      File.write(File.path(path), JSON.generate({ traceEvents: trace.events }))
      self
    end

    Strict.enforce(self)

    private

    def timelines
      pieces = @events.select { |event| event.kind == :kernel }.group_by { |event| [event.worker, event.device] }
      devices.group_by(&:worker).flat_map do |worker, own|
        own.map.with_index { |device, position| Timeline.new(device, position, pieces.fetch([worker, position], [])) }
      end
    end
  end
end
