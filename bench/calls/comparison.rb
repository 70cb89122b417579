# frozen_string_literal: true

require_relative "../../lib/pararuby"
require_relative "../markdown"
require_relative "../meter"

# Times each line of calls.txt for each size, dtype and shape.
class CallComparison
  include Markdown

  DTYPES = { "float64" => "F", "float32" => "F", "int16" => "I" }.freeze
  # The number of columns of a tall matrix, and of rows of a wide one.
  NARROW = 10
  # These do no work on elements, are aliases, or are held up by the disk.
  UNTIMED = %i[configure connect devices disconnect load_npy profile with clone coerce dtype dup each empty? explain
               filter flatten free freeze inject inspect length ndim reshape save_npy shape size to_numo to_s
               [] -@].freeze

  def initialize(runner, sizes:)
    @runner = runner
    @sizes = sizes
    @lines = File.readlines("#{__dir__}/calls.txt", chomp: true).grep_v(/\A#/).map { _1.split(/ \|(?: |\z)/) }
    names = ParaRuby.singleton_methods(false) + ParaRuby::NDArray.public_instance_methods(false) - UNTIMED
    missing = names.reject { |name| @lines.any? { _1.first.include?(name.to_s) } }
    abort "calls.txt lacks #{missing.join(" ")}" if missing.any?
    @lines.select! { _1.first.match?(Regexp.new(ENV.fetch("CALLS", ""))) }
  end

  # Prints each size's calls, the worst first, and gives a summary.
  def run
    rows = @sizes.map do |size|
      calls = calls_at(size)
      timed = calls.zip(@runner.calls(calls)).sort_by { |_, (ours, numpy)| numpy / ours }
      puts table(["#{grouped(size)} elements", "ParaRuby", "NumPy", "Speed-up", "Numo"], timed.map { row(*_1) }), ""
      summary(size, timed.map(&:last))
    end
    headings = ["Elements", "Speed-up over NumPy", "Calls that lose", "The worst", "Speed-up over Numo"]
    table(headings, rows).tap { puts _1 }
  end

  private

  def calls_at(size)
    side = Integer.sqrt(size)
    DTYPES.flat_map do |dtype, kind|
      [[side, side], [size / NARROW, NARROW], [NARROW, size / NARROW]].flat_map do |shape|
        @lines.filter_map do |ours, numpy, numo|
          next unless ours.match?(/\A(#{kind} |(?![FI] ))/) && (shape.uniq.one? || ours.match?(/\bm\b/))

          { size:, dtype:, shape:, ours: ours.sub(/\A[FI] /, ""), numpy:, numo: }
        end
      end
    end
  end

  def row(call, (ours, numpy, numo))
    shape = " #{call[:shape].join(" x ")}" if call[:ours].match?(/\bm\b/)
    times = [ours, numpy, numo].map { _1 && (_1 < 1e-4 ? format("%.2f µs", _1 * 1e6) : duration(_1)) }
    ["`#{call[:ours]}`, #{call[:dtype]}#{shape}", *times.first(2), ratio(numpy / ours), times.last]
  end

  def summary(size, times)
    over_numpy, over_numo = [1, 2].map { |peer| times.filter_map { _1[peer]&./(_1.first) } }
    [grouped(size), ratio(Meter.geometric_mean(over_numpy)), "#{over_numpy.count { _1 < 1 }} of #{times.size}",
     format("%.3f", over_numpy.min), over_numo.any? ? ratio(Meter.geometric_mean(over_numo)) : ""]
  end
end
