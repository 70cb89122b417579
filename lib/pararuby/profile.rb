# frozen_string_literal: true

module ParaRuby
  # What ParaRuby.profile reports.
  class Profile
    Device = Struct.new(:worker, :kind, :elements, :seconds)
    # `amount` counts what AMOUNTS says. `start` is in seconds since the profile began.
    Event = Struct.new(:kind, :worker, :device, :start, :seconds, :amount)
    AMOUNTS = { kernel: :elements, compilation: :compilations, transfer: :bytes }.freeze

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
    attr_reader :devices

    def initialize(record)
      @kernels, @compilations, @bytes_moved, devices, events = record
      @devices = devices.map { |fields| Device.new(*fields).freeze }.freeze
      @events = events.map { |fields| Event.new(*fields) }
    end

    def to_s
      table = [%w[worker kind elements seconds], *devices.map { |device| cells_of(device) }]
      widths = table.transpose.map { |cells| cells.map(&:size).max }
      lines = table.map { |row| row.zip(widths).map { |cell, width| cell.ljust(width || 0) }.join("  ").rstrip }
      ["kernels: #{kernels}, compilations: #{compilations}, bytes moved: #{bytes_moved}", *lines].join("\n")
    end

    def inspect = "#<ParaRuby profile kernels=#{kernels} compilations=#{compilations} bytes_moved=#{bytes_moved}>"

    # Writes a trace that ui.perfetto.dev opens: a process per worker, and a thread per device or other activity.
    def save(path)
      require "json"
      workers = @events.group_by(&:worker).each_with_index
      trace = workers.flat_map { |(worker, events), number| process_events(worker, events, number + 1) }
      File.write(File.path(path), JSON.generate({ traceEvents: trace }))
      self
    end

    private

    def cells_of(device)
      [name_of(device.worker), device.kind.to_s, device.elements.to_s, format("%.6f", device.seconds)]
    end

    def name_of(worker) = worker || "embedded"

    def process_events(worker, events, pid)
      tracks = events.group_by { |event| track_of(event) }.each_with_index.flat_map do |(name, own), number|
        ids = { pid:, tid: pid * 1000 + number }
        [{ ph: "M", name: "thread_name", args: { name: }, **ids }, *own.map { |event| slice(event).merge(ids) }]
      end
      [{ ph: "M", name: "process_name", args: { name: name_of(worker) }, pid: }, *tracks]
    end

    def track_of(event)
      return event.kind.to_s unless event.kind == :kernel

      "#{devices.select { |device| device.worker == event.worker }.fetch(event.device).kind} #{event.device}"
    end

    def slice(event)
      { ph: "X", name: event.kind, ts: event.start * 1e6, dur: event.seconds * 1e6,
        args: { AMOUNTS.fetch(event.kind) => event.amount } }
    end
  end
end
