# frozen_string_literal: true

require "pararuby"
require "tmpdir"

# One short job for each kind of work, on one array of integers, with plain Ruby's answer to each.
class Tour
  Job = Struct.new(:parallel, :plain)

  def self.jobs = @jobs ||= {}

  # Without `plain`, the same code serves an Array.
  def self.job(name, plain = nil, &parallel) = jobs[name] = Job.new(parallel, plain || parallel)

  def self.through_a_file(array)
    Dir.mktmpdir("pararuby-tour") do |folder|
      array.save_npy("#{folder}/a.npy")
      ParaRuby.load_npy("#{folder}/a.npy").sum
    end
  end

  job(:map) { |a| a.map { |x| x * 3 + 1 }.to_a }
  job(:sum, &:sum)
  job(:extremes) { |a| [a.min, a.max, a.minmax] }
  job(:each) { |a| a.each.first(70) }
  job(:zip) { |a| a.zip(a.reverse).map { |x, y| x - y }.max }
  job(:select) { |a| a.select(&:even?).to_a }
  job(:find) { |a| a.find_index { |x| x > 990 } }
  job(:sort) { |a| a.sort.to_a }
  job(:reduce) { |a| a.reduce { |x, y| y.odd? ? y : x } }
  job(:proved) { |a| a.inject(0) { |n, x| x.odd? ? n + 1 : n } }
  job(:in_order) { |a| a.inject { |s, x| s / 2 + x } }
  job(:states, ->(a) { a.inject(0) { |s, x| s / 2 + x } }) { |a| a.scan(0) { |s, x| s / 2 + x }.last }
  job(:by_key, ->(a) { a.partition(&:even?).map { |part| part.inject(0) { |s, x| x - s } } }) do |a|
    a.reduce_by(a % 2, 0, size: 2) { |s, x| x - s }.to_a
  end
  job(:capture) { |a| a.sum { |x| a[x % 7] } }
  job(:unzip, :sum.to_proc) { |a| a.zip(a).unzip.last.sum }
  job(:concat, ->(a) { a.sum + 6 }) { |a| ParaRuby.concat([a, ParaRuby.range(4)]).sum }
  job(:gather, ->(a) { a.sum { a[_1 % 7] } }) { |a| a[a % 7].sum }
  job(:scan, ->(a) { a.each_with_index.sum { |x, i| x * (a.size - i) } }) { |a| a.cumsum.sum }
  job(:count, ->(a) { a.tally.values.max }) { |a| a.bincount(1000).max }
  job(:argsort, ->(a) { a.index(a.min) }) { |a| a.argsort.first }
  job(:axis, ->(a) { a.each_slice(4).map(&:sum).max }) { |a| a.reshape(a.size / 4, 4).sum(axis: 1).max }
  job(:floats, ->(a) { a.sum.to_f }) { |a| a.cast(:float64).reshape(a.size / 4, 4).sum(axis: 0).sum }
  job(:segments, ->(a) { [a[0, 3].sum, a[3..].sum] }) do |a|
    a.segmented_reduce(ParaRuby.array([0, 3, a.size]), 0, &:+).to_a
  end
  job(:stencil, ->(a) { a.zip(a.rotate).sum { |x, y| x * y } }) do |a|
    a.stencil(boundary: :wrap) { |g| g[0] * g[1] }.sum
  end
  job(:product, ->(a) { a.each_slice(4).sum { _1.sum**2 } }) do |a|
    rows = a.cast(:float64).reshape(a.size / 4, 4)
    rows.transpose.matmul(rows).sum
  end
  job(:solve, ->(a) { a.first(8) }) do |a|
    ParaRuby.solve(ParaRuby.eye(8) * 2, a.first(8) * 2.0).to_a.map(&:round)
  end
  job(:mask, ->(a) { a.select(&:odd?).sum }) { |a| a[(a & 1).eq(1)].sum }
  job(:binary, :sum.to_proc) { |a| ParaRuby.from_binary(a.to_binary, dtype: :int64).sum }
  job(:marshal, :sum.to_proc) { |a| Marshal.load(Marshal.dump(a)).sum }
  job(:file, :sum.to_proc) { |a| through_a_file(a) }
  job(:free, :sum.to_proc) { |a| a.map { |x| x }.compute.then { |copy| copy.sum.tap { copy.free } } }
  job(:profile, ->(_) { true }) { |a| ParaRuby.profile { a.sum }.kernels.positive? }
  job(:fault) do |a|
    a.sum { |x| 1 / (x - x) }
  rescue ZeroDivisionError => e
    e.class
  end
  job(:refusal, ->(_) { ParaRuby::CompileError }) do |a|
    a.map(&:to_s)
  rescue ParaRuby::CompileError => e
    e.class
  end

  attr_reader :values

  # `size` is a multiple of 4, and at least 8.
  def initialize(size)
    random = Random.new(size)
    @values = Array.new(size) { random.rand(1000) }.freeze
    @answers = Tour.jobs.transform_values { _1.plain.call(@values) }
  end

  # Pending, so that whoever needs it first computes it.
  def array = ParaRuby.array(values).map(&:abs)

  def run(name, array)
    found = Tour.jobs.fetch(name).parallel.call(array)
    return true if found == @answers[name]

    raise "#{name} of #{values.size} gave #{found.inspect[0, 100]}, not #{@answers[name].inspect[0, 100]}"
  end

  def run_all(array = self.array) = Tour.jobs.keys.all? { run(_1, array) }
end
