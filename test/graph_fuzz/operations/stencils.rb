# frozen_string_literal: true

require_relative "../../support/stencil_edge"

module GraphFuzz
  # Stencils, alone and in steps.
  module Operations
    # A, B and C are reads at literal offsets, and D is one at the offset `d` along an axis.
    STENCILS = {
      number: ["(A + B) - C", "((A * 2) + B) + (C * k)", "[A, B, C].max", "A > k ? B : C", "A"],
      integer: ["(-1..k.abs).sum { |d| D }", "d = A % 3; D", "((A * 3) + B) % m"],
      bool: ["A ^ (B || C)", "(-1..1).count { |d| D } == 2"],
      tuple: ["[A, B][k % 2]"]
    }.freeze

    operation :stencil, errors: :lazy, weight: 5 do |a|
      edge = -> { choose(:clamp, :wrap, :reflect, Dtypes.map(a.dtype) { Dtypes.cast(between(0..3), _1) }) }
      boundary = a.is?(:tuple) || choose(true, false) ? edge.call : a.shape.map { edge.call }
      body = choose(*STENCILS.select { |kind, _| a.is?(kind) }.values.flatten)
      need !a.failure if body.match?(/\?|\|\||\]\[|count/) # These leave some reads unused.
      axis = choose(*0...a.rank)
      reads = %w[A B C].to_h { [_1, a.shape.map { choose(-2, -1, -1, 0, 0, 0, 1, 1, 5) }] }
      reads["D"] = Array.new(a.rank) { _1 == axis ? "d" : 0 }
      body = body.gsub(/[A-D]/) { "g[#{list(reads.fetch(_1))}]" }
      choose(1, 1, 1, 2, 3).times.inject(a) { |current, _| stencil(current, boundary, body) }
    end
  end

  # What a stencil's block takes. Reading an element that has failed throws its Failure.
  class Neighbours
    attr_writer :index

    def initialize(tensor, boundary)
      @tensor = tensor
      @edges = boundary.is_a?(Array) && !tensor.is?(:tuple) ? boundary : [boundary] * tensor.rank
    end

    def [](*offsets)
      places = @tensor.shape.each_with_index.map do |length, axis|
        StencilEdge.place(@index[axis] + offsets[axis], length, @edges[axis])
      end
      return @edges[places.rindex(nil)] if places.include?(nil)

      position = @tensor.shape.zip(places).inject(0) { |outer, (length, place)| outer * length + place }
      @tensor.elements[position].tap { throw :failure, Failure.among([_1, *@tensor.failure]) if _1.is_a?(Failure) }
    end
  end

  # One step of a stencil.
  class Writer
    private

    def stencil(tensor, boundary, body)
      tensor = widened(tensor) if tensor.is?(:tuple)
      body = body.gsub(/\bk\b(?! %)/, "f") if tensor.is?(:float)
      code = block("g", body, over: tensor)
      dtype = Dtypes.yielded(tensor.dtype)
      neighbours = Neighbours.new(tensor, boundary)
      elements = tensor.indices.map do |index|
        neighbours.index = index
        catch(:failure) { Failure.unless_failed([]) { Dtypes.cast(code.call(neighbours), dtype) } }
      end
      let "#{tensor}.stencil(boundary: #{literal(boundary)}) #{code}", tensor.with(elements, dtype)
    end
  end
end
