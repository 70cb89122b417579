# frozen_string_literal: true

module GraphFuzz
  # Arrays to start from. The step says which dtype and rank it would like.
  module Operations
    operation :array, of: nil, weight: 7 do
      data(step.dtype, Sizes.shape(step.rank, size, draw))
    end

    operation :range, of: nil do
      first, stride = between(-20..20), pick(1, 1, 2, -1, -3)
      integers = (first...(first + size * stride)).step(stride)
      let "ParaRuby.range((#{first}...#{integers.end}).step(#{stride}))", Tensor.vector(:int64, integers.to_a)
    end

    operation :tabulate, of: nil, weight: 2 do
      shape = Sizes.shape(step.rank, size, draw)
      places = Tensor.new(shape, :int64, [0] * shape.inject(:*))
      dtype = dtype_of(:number)
      variables = %w[i j l].first(step.rank)
      mix = variables.zip([7, 3, 5]).map { _1.join(" * ") }.join(" + ")
      body = choose("(#{mix} + k) % 23", "(0..(#{mix}) % 5).sum { |n| n ^ i } % 100")
      code = block(list(variables), body, over: places)
      let "ParaRuby.tabulate(#{list(shape)}, dtype: #{dtype.inspect}) #{code}",
          places.with(places.indices.map { code.call(*_1) }).cast(dtype)
    end

    operation :full, of: nil, weight: 0.3 do
      shape, value = Sizes.shape(step.rank, size, draw), element(step.dtype)
      let "ParaRuby.full(#{list(shape)}, value: #{literal(value)}, dtype: #{step.dtype.inspect})",
          Tensor.new(shape, step.dtype, [value] * shape.inject(:*))
    end
  end
end
