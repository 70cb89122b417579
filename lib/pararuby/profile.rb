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
    attr_reader :kernels
    # Runs of the C++ compiler or NVRTC. A cached kernel needs none.
    attr_reader :compilations
    # Bytes of arrays sent to or fetched from other hosts and GPUs.
    attr_reader :bytes_moved
    # Each with its `worker`, `kind`, `elements`, `seconds`, `share` and `idle_seconds`.
    attr_reader :devices
    # Of solves in mixed precision: the steps of refinement, and how many had to factor again in float64.
    attr_reader :refinements, :fallbacks

    def initialize(record)
      @kernels, @compilations, @bytes_moved, devices, events, @refinements, @fallbacks = record
      @devices = devices.map { |fields| Device.new(*fields).freeze }.freeze
      @events = events.map { |fields| Event.new(*fields) }
    end

    # The totals, and a table of the devices.
    def to_s
      ["kernels: #{kernels}, compilations: #{compilations}, bytes moved: #{bytes_moved}",
       *Table.new(timelines).lines].join("\n")
    end

    # The totals.
    def inspect = "#<ParaRuby profile kernels=#{kernels} compilations=#{compilations} bytes_moved=#{bytes_moved}>"

    # Writes a trace that ui.perfetto.dev opens: a process per worker, and a thread per device or other activity.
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
