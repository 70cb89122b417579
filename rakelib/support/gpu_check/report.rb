# frozen_string_literal: true

require "fileutils"
require_relative "shell"

module GpuCheck
  # What each step came to. It is printed and written as it goes, so a check that is killed still leaves it.
  class Report
    LEFT_OUT = "left out"

    attr_reader :failures

    def initialize(path)
      FileUtils.mkdir_p(File.dirname(path))
      File.write(path, "")
      @path = path
      @failures = []
      @lock = Mutex.new
    end

    def say(text)
      @lock.synchronize do
        $stdout.puts text
        $stdout.flush
        File.write(@path, "#{text}\n", mode: "a")
      end
    end

    # The block gives a remark on its success, or raises Setback. Gives whether it passed.
    def step(name)
      say(line("ok", name, yield))
      true
    rescue Setback => e
      @lock.synchronize { @failures << name } unless e.verdict == LEFT_OUT
      say(line(e.verdict, name, e.message))
      false
    end

    private

    def line(verdict, name, remark) = "  #{verdict.ljust(8)} #{name}: #{remark.strip.gsub("\n", "\n#{" " * 13}")}"
  end
end
