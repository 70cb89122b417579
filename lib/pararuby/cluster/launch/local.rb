# frozen_string_literal: true

module ParaRuby
  class Launch
    # Workers on this host, which share out its cores and memory. The first has the GPUs.
    class Local < Launch
      def initialize(count, **options)
        @count = positive(count, "the number of workers")
        super(**options)
      end

      private

      def start_workers
        cores, bytes = Native.host_limits
        children = Array.new(@count) do |number|
          threads = [(cores + @count - 1 - number) / @count, 1].max
          gpus = ("none" if number.positive?)
          flags = worker_flags(listen: "127.0.0.1:0", threads:, memory: bytes / @count, gpus:)
          spawn_child("worker #{number + 1} of #{@count}", [DAEMON, *flags])
        end
        children.map { |child| await(child, /\Alistening on (\S+)\z/)[1].to_s }
      end
    end
  end
end
