# frozen_string_literal: true

require_relative "ndarray/advice"
require_relative "ndarray/elementwise"
require_relative "ndarray/exchange"
require_relative "ndarray/extremes"
require_relative "ndarray/indexing"
require_relative "ndarray/keys"
require_relative "ndarray/operators"
require_relative "ndarray/ordering"
require_relative "ndarray/products"
require_relative "ndarray/reductions"
require_relative "ndarray/scans"
require_relative "ndarray/searches"
require_relative "ndarray/selection"
require_relative "ndarray/stencil"

module ParaRuby
  # An immutable, row-major, lazy array. Most operations only describe their result; the work is fused and done when a
  # Ruby value is needed. docs/reference/arrays.md lists those that compute when they are called.
  class NDArray
    # `each` starts small, since the caller may stop early, and then doubles its batches.
    BATCHES = (64..65_536)
    private_constant :BATCHES

    # Always raises, since {ParaRuby} has the methods that make arrays.
    # @example
    #   ParaRuby::NDArray.new # raises TypeError
    def self.new(*) = raise(TypeError, "make an NDArray with ParaRuby.array, ParaRuby.tabulate or the like")

    # @!method shape
    #   The length of each axis.
    #   @example
    #     ParaRuby.zeros(2, 3).shape # => [2, 3]

    # The number of elements.
    # @example
    #   ParaRuby.zeros(2, 3).size # => 6
    def size = Native.known_size(self) || (derived[:size] ||= Symbolic.size(self)) || Native.size(self)
    alias length size

    # @!method ndim
    #   The number of axes.
    #   @example
    #     ParaRuby.zeros(2, 3).ndim # => 2

    # @!method dtype
    #   The elements' type: a Symbol such as `:float64`, or for tuples an Array of those.
    #   @example
    #     ParaRuby.range(3).dtype # => :int64
    #     ParaRuby.range(3).map { |i| [i, i / 2.0] }.dtype # => [:int64, :float64]

    # Whether there are no elements.
    # @example
    #   ParaRuby.range(3).select { |i| i > 5 }.empty? # => true
    def empty? = (Native.known_size(self) || Native.size(Symbolic.first(self, 1) || self)).zero?

    # Nested Arrays, in which a tuple is an Array too.
    # @example
    #   ParaRuby.range(4).reshape(2, 2).to_a # => [[0, 1], [2, 3]]
    def to_a = Native.to_a(self, Settings.context)

    # The elements in row-major order, little-endian, with a tuple's members side by side and no padding.
    # @example
    #   ParaRuby.array([1, 2], dtype: :int16).to_binary.bytes # => [1, 0, 2, 0]
    def to_binary = Native.to_binary(self, Settings.context)

    # Yields the elements in row-major order. An element's error is raised when its turn comes.
    # @example
    #   ParaRuby.range(3).each.map { |i| "item #{i}" } # => ["item 0", "item 1", "item 2"]
    def each(&block)
      return enum_for { size } unless block

      Reader.refuse_rows(block, self)
      position = Symbolic.each(self, &block)
      while position && position < Native.size(self)
        batch = Native.read(self, position, [position + position.clamp(BATCHES), size].min, Settings.context)
        position += batch.size
        batch.each(&block)
      end
      self
    end

    # Whether the shapes are the same and each pair of elements is `==`.
    # @example
    #   ParaRuby.range(2) == ParaRuby.array([0.0, 1.0]) # => true
    def ==(other)
      other.is_a?(NDArray) && shape == other.shape && (empty? || equal?(other) || same_elements?(other))
    end

    # Does the pending work now, and keeps the result.
    # @example
    #   squares = ParaRuby.range(4).map { |i| i * i }.compute
    #   ParaRuby.profile { squares.to_a }.kernels # => 0
    def compute = Native.compute(self, Settings.context)

    # Lets go of the array's data. Using it afterwards raises; arrays made from it still work.
    # @example
    #   numbers = ParaRuby.range(3).compute
    #   doubled = numbers * 2
    #   numbers.free
    #   doubled.to_a # => [0, 2, 4]
    #   numbers.to_a # raises ParaRuby::Error: the array has been freed
    def free
      @derived&.clear
      Native.free(self)
    end

    # The fused plan and its generated source, or with `ir: true` the IR as it is sent and after each optimisation.
    # @example
    #   (ParaRuby.range(3) * 2).explain.lines.first # => "Pass 1 of 1 fuses:\n"
    def explain(ir: false) = Inspection.explain(self, ir)

    # The shape, the dtype and the values at the edges. It never raises, and says "pending" for slow values.
    # @example
    #   ParaRuby.range(3).inspect # => "#<ParaRuby::NDArray shape=[3] dtype=:int64 [0, 1, 2]>"
    def inspect = Inspection.summary(self)
    alias to_s inspect

    # The same elements, which `free` on the original does not affect.
    # @example
    #   numbers = ParaRuby.range(3)
    #   copy = numbers.dup
    #   numbers.free
    #   copy.to_a # => [0, 1, 2]
    def dup
      copy = Native.duplicate(self)
      @derived&.key?(:sorted) ? Sorted.vouch(copy) : copy
    end

    # Like {#dup}, but a frozen array gives a frozen one.
    # @example
    #   ParaRuby.range(3).freeze.clone.frozen? # => true
    def clone(freeze: nil)
      if freeze.nil? ? frozen? : freeze
        dup.freeze
      else
        dup
      end
    end

    # Freezes the object, which can still remember what it has found out about its elements.
    # @example
    #   ParaRuby.range(3).freeze.sum # => 3
    def freeze = derived.then { super() }

    private

    def symbolic? = Native.known_size(self).nil?

    # What has been worked out from the elements and is worth keeping as long as they are.
    def derived
      nothing = {} # : Hash[untyped, untyped]
      @derived || (frozen? ? nothing : @derived = nothing)
    end

    def same_elements?(other)
      return false unless Dtypes.alike?(dtype, other.dtype)
      return ne(other).sum.zero? unless dtype.is_a?(Array)

      unzip == other.unzip
    end

    Strict.enforce(self)
  end
end
