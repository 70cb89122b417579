# frozen_string_literal: true

require "etc"

# Keeps several child processes busy at once.
module Jobs
  # Like `items.map`, from `count` threads, each taking the next item when it is free.
  def self.map(items, count: Etc.nprocessors)
    queue = Queue.new(items.each_with_index).close
    results = []
    threads = Array.new(count) do
      Thread.new do
        while (job = queue.pop)
          results[job.last] = yield(job.first)
        end
      end
    end
    threads.each(&:join)
    results
  end
end
