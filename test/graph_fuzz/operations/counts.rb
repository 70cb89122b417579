# frozen_string_literal: true

module GraphFuzz
  # Counts by key and by bin.
  module Operations
    operation :bincount, of: :integer, errors: :strict, weight: 2 do |a|
      bins = pick(1, 2, 10, length(size) + 1, length(4 * size) + 1)
      keys = binary(a, "%", bins)
      given = choose(nil, seldom? ? bins - 1 : bins)
      count = given || (keys.elements.max || -1) + 1
      counts = keys.elements.tally
      result = Tensor.vector(:int64, Array.new(count) { counts.fetch(_1, 0) })
      let "#{keys}.bincount#{call(given)}", counts.key?(count) ? Tensor.raising(IndexError) : result
    end

    operation :histogram, of: :number, errors: :strict do |a|
      bins = pick(1, 3, 10, length(size) + 1)
      range = choose(:default, :closed, :closed, :open)
      need(a.numbers.all? { _1.abs < 2**40 }) if range == :default || a.is?(:integer)
      low, high = range == :default ? a.numbers.minmax.map(&:to_f) : [between(-12..4) / 4.0, between(5..400) / 4.0]
      need low < high
      edges = Array.new(bins) { _1 * ((high - low) / bins) + low } << high
      keyword = "range: #{low}#{range == :open ? "..." : ".."}#{high}" unless range == :default
      let "#{a}.histogram#{call(bins, keyword)}", binned(a.numbers.reject { range == :open && _1 == high }, edges)
    end

    operation :histogram_between, of: :number, errors: :strict, weight: 0.7 do |a|
      unit = choose(1, 0.25)
      edges = Array.new(between(2..12)) { between(-12..40) * unit }.sort
      let "#{a}.histogram(#{edges})", binned(a.numbers, edges)
    end
  end

  # What the histograms share.
  class Writer
    private

    def binned(numbers, edges)
      counts = [0] * (edges.size - 1)
      numbers.each do |number|
        next unless number >= edges.first && number <= edges.last

        counts[(edges.bsearch_index { _1 > number } || counts.size) - 1] += 1
      end
      Tensor.vector(:int64, counts)
    end
  end
end
