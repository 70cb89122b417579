# frozen_string_literal: true

module GraphFuzz
  # Gathers, masks and `put`.
  module Operations
    operation :gather, errors: :lazy, weight: 3 do |a|
      axis = choose(*0...a.rank)
      count = a.shape[axis].tap { need _1.positive? }
      most = (size + 50) * count / [a.size, 1].max
      shape = choose(true, true, a.rank == 3) ? [length(most)] : [length(most / 3), between(1..3)]
      index = integers(shape, choose(0, -count)..(seldom? ? count : count - 1))
      picked = a.along(axis, a.dtype, index.size) { |line| index.map(a.dtype) { line.fetch(_1) }.elements }
      let "#{a}[#{"0.., " * axis}#{index}]", picked.reshape(a.shape.dup.tap { _1[axis, 1] = shape })
    end

    operation :gather_points, rank: 2..3, errors: :lazy do |a|
      need !a.empty?
      height, width, *rest = a.shape
      count = length(size / rest.fetch(0, 1))
      rows, columns = integers([count], 0..(height - 1)), integers([choose(count, 1)], 0..(width - 1))
      places = rows.elements.zip(columns.broadcast([count]).elements).map { |row, column| row * width + column }
      let "#{a}[#{rows}, #{columns}]", rows_of(a, 2).pick([places, *rest.map { [*0..._1] }])
    end

    operation :mask, errors: :lazy, weight: 3 do |a|
      mask = mask_for(a)
      kept = mask.elements.each_index.select { mask.elements[_1] }
      rows = rows_of(a, mask.rank)
      let "#{a}[#{mask}]", rows.pick([kept, *rows.shape.drop(1).map { [*0..._1] }])
    end

    operation :mask_columns, rank: 2, errors: :lazy, weight: 0.5 do |a|
      mask = data(:bool, [a.shape[1]])
      let "#{a}[0.., #{mask}]", a.pick([[*0...a.shape[0]], mask.elements.each_index.select { mask.elements[_1] }])
    end

    operation :select, errors: :strict, weight: 2 do |a|
      a = vector(a)
      code, truths = predicate(a)
      call, wanted = choose(["select %s", true], ["reject %s", false], ["partition %s.last", false])
      let "#{a}.#{call % code}", Tensor.vector(a.dtype, a.elements.select.with_index { truths.elements[_2] == wanted })
    end

    # What a mask leaves out or `put` replaces must not raise.
    operation :guarded_division, of: :integer do |a|
      quotients, zeros = binary(100, "/", a), binary(a, ".eq", 0)
      if choose(true, false)
        let "#{quotients}[~#{zeros}]", Tensor.vector(quotients.dtype, quotients.elements.grep(Integer))
      else
        let "#{quotients}.put(#{zeros}, 7)", quotients.with(quotients.elements.map { _1.is_a?(Failure) ? 7 : _1 })
      end
    end

    operation :put, errors: :lazy, weight: 3 do |a|
      index, places, rows = put_index(a, choose(:range, :step, :backward, :list, :list, :mask, :mask))
      shape = [places.size, *rows.shape.drop(1)]
      values = choose(true, false) ? operand_like(a, shape) : Tensor.value(element(a.dtype))
      width = shape.drop(1).inject(1, :*)
      fresh, elements = values.cast(a.dtype).broadcast(shape).elements, a.elements.dup
      places.each_with_index { |place, row| elements[place * width, width] = fresh[row * width, width] }
      let "#{a}.put(#{index}, #{values.name || literal(values.elements.first)})", a.with(elements)
    end
  end

  # What the selections share.
  class Writer
    private

    # With its first axes made one.
    def rows_of(tensor, axes) = tensor.reshape([tensor.shape.first(axes).inject(:*), *tensor.shape.drop(axes)])

    def mask_for(tensor)
      axes = choose(*1..tensor.rank)
      code, truths = predicate(tensor) if choose(true, false) && axes == tensor.rank
      mask = code ? let("#{tensor}.map #{code}", truths) : operand(:bool, tensor.shape.first(axes))
      mask.tap { need !_1.failure }
    end

    # The index, the rows that it picks, and the tensor whose rows those are.
    def put_index(tensor, kind)
      count = tensor.shape[0]
      case kind
      when :mask
        mask = mask_for(tensor)
        [mask, mask.elements.each_index.select { mask.elements[_1] }, rows_of(tensor, mask.rank)]
      when :list
        index = integers([length(count + 1)], -count..(count - 1)) if need(count.positive?)
        [index, index.elements.map { _1 % count }, tensor]
      else [*slice(count, kind), tensor]
      end
    end
  end
end
