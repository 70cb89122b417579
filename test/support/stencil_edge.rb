# frozen_string_literal: true

# Where a stencil reads along one axis, in plain Ruby.
module StencilEdge
  # Nil if the read is outside and the boundary puts no element there.
  def self.place(at, length, edge)
    return at if at.between?(0, length - 1)

    case edge
    when :wrap then at % length
    when :clamp then at.clamp(0, length - 1)
    when :reflect
      mirrored = at.negative? ? -at : 2 * (length - 1) - at
      length == 1 ? 0 : place(mirrored, length, edge)
    when :keep, :valid then throw :border, edge
    end
  end
end
