# frozen_string_literal: true

# As much of a Fiber scheduler as sleeping, waiting to read, joining a thread and Timeout need.
class FiberScheduler
  Wait = Struct.new(:io, :deadline)

  def initialize
    @waits = {}
    @timeouts = {}
    @unblocked = Queue.new
  end

  def fiber(&) = Fiber.new(blocking: false, &).tap(&:resume)

  def io_wait(io, _events, timeout) = wait(io, timeout)

  def kernel_sleep(duration = nil) = wait(nil, duration)

  def block(_blocker, timeout = nil) = wait(nil, timeout)

  def unblock(_blocker, fiber) = @unblocked << fiber

  def fiber_interrupt(fiber, error) = @timeouts[fiber] = [now, error]

  def timeout_after(duration, *error)
    @timeouts[Fiber.current] = [now + duration, *error]
    yield duration
  ensure
    @timeouts.delete(Fiber.current)
  end

  def close
    until @waits.empty?
      readable, = IO.select(@waits.values.filter_map(&:io), nil, nil, 0.005)
      @unblocked.pop.then { _1.resume(true) if @waits.key?(_1) } until @unblocked.empty?
      @waits.dup.each { |fiber, wait| wake(fiber, wait, readable.to_a) }
    end
  end

  # Forgets the fibers that are waiting, without unwinding them.
  def abandon = @waits.clear

  private

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def wait(io, timeout)
    @waits[Fiber.current] = Wait.new(io, timeout && (now + timeout))
    Fiber.yield
  ensure
    @waits.delete(Fiber.current)
  end

  def wake(fiber, wait, readable)
    deadline, *error = @timeouts[fiber]
    return fiber.raise(*error) if deadline && deadline <= now
    return fiber.resume(IO::READABLE) if readable.include?(wait.io)

    fiber.resume(false) if wait.deadline && wait.deadline <= now
  end
end
