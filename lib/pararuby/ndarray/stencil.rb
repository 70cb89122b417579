# frozen_string_literal: true

module ParaRuby
  # Maps that also read an element's neighbours.
  class NDArray
    # The block takes `g`, where `g[-1, 0]` is the element one row up, and then its index along each axis if it wants.
    # Beyond an edge lies the nearest element (:clamp), the opposite side (:wrap), the mirror image (:reflect), or the
    # value given. With :keep the border stays as it is, and with :valid it is left out. An Array has one for each axis.
    # @example
    #   ParaRuby.array([1, 2, 3]).stencil(boundary: 0) { |g| g[-1] + g[1] }.to_a # => [2, 4, 2]
    #   ParaRuby.array([1, 2, 3]).stencil(boundary: :keep) { |g, i| g[-1] + g[1] + i }.to_a # => [1, 5, 3]
    def stencil(boundary: :clamp, dtype: nil, &block)
      Stencils.apply(self, Arguments.block(block, :stencil), boundary, dtype)
    end
  end
end
