# frozen_string_literal: true

require "helper"
require_relative "tour"

# Arrays that many threads use at once.
class SharingTest < ParaRubyTest
  on_each_backend only: %w[embedded daemon cluster gpu]

  # A new thread starts with the default settings.
  def in_threads(count)
    settings = %i[worker policy device].to_h { |name| [name, internal(:Settings)[name]] }
    Array.new(count) { |number| Thread.new { internal(:Settings).with(settings) { yield number } } }.map(&:value)
  end

  # The collector frees their temporary arrays meanwhile.
  def test_sixteen_threads_run_all_kinds_of_job_on_one_pending_array
    tour = Tour.new(40_000)
    tour.run_all # or each thread would compile every kernel
    shared = tour.array
    passed = in_threads(16) { |number| Tour.jobs.keys.rotate(number * 2).first(8).all? { tour.run(_1, shared) } }

    assert_equal [true] * 16, passed
  end

  def test_an_array_is_freed_while_threads_use_it_and_its_offspring
    size = 1 << 18
    shared = ParaRuby.range(size).map { |x| x + 1 }.compute
    offspring = shared.reverse
    totals = in_threads(16) do |number|
      shared.free if number == 8
      [offspring.sum, sum_unless_freed(shared)]
    end

    assert_equal [size * (size + 1) / 2], totals.flatten.compact.uniq
  end

  private

  def sum_unless_freed(array)
    array.sum
  rescue ParaRuby::Error => e
    assert_match(/freed/, e.message)
    nil
  end
end
