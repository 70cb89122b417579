# frozen_string_literal: true

module GraphFuzz
  # Slices and rearrangements.
  module Operations
    operation :slice, errors: :lazy, weight: 4 do |a|
      kinds = a.shape.map { choose(:whole, :range, :range, :step, :backward, :number) }
      kinds[0] = :range if kinds.all?(:number)
      indices, lists = a.shape.zip(kinds).map { |length, kind| slice(length, kind) }.transpose
      shape = lists.zip(kinds).filter_map { |positions, kind| positions.size unless kind == :number }
      let "#{a}[#{list(indices)}]", a.pick(lists).reshape(shape)
    end

    operation :element, errors: :lazy, weight: 0.4 do |a|
      indices, lists = a.shape.map { slice(_1, :number) }.transpose
      let "#{a}[#{list(indices)}]", Tensor.value(a.pick(lists).elements.first)
    end

    operation :first_and_last, errors: :lazy, weight: 0.5 do |a|
      name, count = choose("first", "last"), pick(length(a.shape[0] + 1), a.shape[0] / 2)
      let "#{a}.#{name}(#{count})", a.along(0, a.dtype, [count, a.shape[0]].min) { |line| line.send(name, count) }
    end

    operation :reverse, errors: :lazy do |a|
      let "#{a}.reverse", a.along(0, &:reverse)
    end

    operation :transpose, rank: 2..3, errors: :lazy, weight: 4 do |a|
      axes = choose(*[*0...a.rank].permutation.drop(1))
      let "#{a}.transpose(#{list(axes)})", a.transpose(axes)
    end

    operation :reshape, errors: :lazy, weight: 2 do |a|
      shape = [a.size]
      choose(0, 1, 1, 2).times do
        divisors = (1..Integer.sqrt(shape[0])).select { (shape[0] % _1).zero? }
        divisor = pick(*divisors.last(3)) || 2
        shape = [shape[0] / divisor, divisor, *shape.drop(1)]
      end
      shape.shuffle!(random: draw)
      let "#{a}.reshape(#{list([a.empty? ? shape[0] : pick(shape[0], -1), *shape.drop(1)])})", a.reshape(shape)
    end

    operation :concat, errors: :lazy, weight: 2 do |a|
      axis = choose(*0...a.rank)
      other = operand_like(a, a.shape.dup.tap { _1[axis] = length(_1[axis] + 1) })
      parts = choose([a, other], [other, a], [a, other, a], [a, a], [*[other] * 4, a, *[other] * 4])
      need parts.sum(&:size) <= 6 * size + 200
      dtype = parts.map(&:dtype).inject { |left, right| Dtypes.common(left, right) }
      joined = parts.map { _1.promote(dtype).lines(axis) }.transpose
      let "ParaRuby.concat([#{list(parts)}], axis: #{axis})",
          a.along(axis, dtype, parts.sum { _1.shape[axis] }) { joined.shift.flatten(1) }
    end

    operation :zip, errors: :lazy, weight: 2 do |a|
      need [a.dtype].flatten.size < 4
      other = operand(:scalar, a.shape)
      let "#{a}.zip(#{other})", a.map([a.dtype, other.dtype], other) { |x, y| [x, y] }
    end

    operation :round_trip, errors: :strict, weight: 0.3 do |a|
      copy = choose("ParaRuby.from_binary(#{a}.to_binary, dtype: #{a}.dtype, shape: #{a}.shape)",
                    "ParaRuby.array(#{a}.each.to_a, dtype: #{a}.dtype).reshape(#{a}.shape)")
      let copy, a.reshape(a.shape)
    end

    operation :unzip, of: :tuple, weight: 3 do |a|
      member = choose(*a.dtype.each_index)
      let "#{a}.unzip[#{member}]", a.with(a.elements.map { _1[member] }, a.dtype[member])
    end
  end

  # What the views share.
  class Writer
    private

    # An index for an axis, and the positions that it picks. Ranges keep most of the axis, or little would be left.
    def slice(length, kind)
      all = [*0...length]
      return ["0..", all] if kind == :whole
      return between(-length...length).then { [_1, [all[_1]]] } if kind == :number && need(length.positive?)

      first, cut = Array.new(2) { between(0..(seldom? ? length : [length / 3, 9].min)) }
      return backward(all, first, cut) if kind == :backward

      range = pick(first.., first...(length - cut), first..(-1 - cut), first..(length + cut), nil...(length - cut))
      need range.end.nil? || range.end >= -length
      return ["(#{range.inspect})", all[range]] if kind == :range

      stride = pick(2, 2, 3, 8)
      ["(#{range.inspect}).step(#{stride})", all[range].each_slice(stride).map(&:first)]
    end

    def backward(all, last, cut)
      stride, first = pick(-1, -1, -2, -3), all.size - 1 - cut
      first.negative? ? ["(0...0)", []] : ["(#{first}..#{last}).step(#{stride})", first.step(last, stride).to_a]
    end
  end
end
