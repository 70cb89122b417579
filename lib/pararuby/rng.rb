# frozen_string_literal: true

module ParaRuby
  # Random numbers that are pure functions of a seed and two counters, so they are the same however the work is split.
  # The methods are written in the subset that blocks allow, so blocks and plain Ruby run this one definition.
  #
  # The generator is Threefry-2x64 with 20 rounds (Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as
  # 1, 2, 3", 2011). Its counter is (i, k), and its key is the seed with 0 for `uniform` or 1 for `normal`. Programs
  # depend on these streams, so they must never change.
  class RNG
    MASK = 0xffff_ffff_ffff_ffff
    PARITY = 0x1bd1_1bda_a9fc_1a22
    EPSILON = 1.0 / (1 << 53)
    TURN = Math::PI * 2
    private_constant :MASK, :PARITY, :EPSILON, :TURN

    def self._load(dump) = new(Dump.load_seed(dump))
    private_class_method :_load

    # The seed is an Integer of up to 64 bits.
    # @example
    #   rng = ParaRuby::RNG.new(1)
    #   ParaRuby.tabulate(3) { |i| rng.uniform(i) } == ParaRuby.random(3, seed: 1) # => true
    def initialize(seed)
      raise TypeError, "a seed is an Integer, not #{seed.inspect}" unless seed.is_a?(Integer)
      raise RangeError, "the seed #{seed} does not fit in 64 bits" unless Arguments::INTEGERS.cover?(seed)

      # Always signed, so that every seed shares one kernel.
      @seed = Arguments.wrap(seed)
      freeze
    end

    # A Float from 0 up to but not including 1.
    # @example
    #   ParaRuby::RNG.new(1).uniform(0) # => 0.6864342655512504
    def uniform(i, k = 0)
      bits, = threefry(i & MASK, k & MASK, @seed & MASK, 0)
      (bits >> 11) * EPSILON
    end

    # A Float with mean 0 and variance 1, by the Box-Muller transform.
    # @example
    #   ParaRuby::RNG.new(1).normal(0).round(4) # => 1.84
    def normal(i, k = 0)
      radius, angle = threefry(i & MASK, k & MASK, @seed & MASK, 1)
      Math.sqrt(-2.0 * Math.log(((radius >> 11) + 1) * EPSILON)) * Math.cos(TURN * ((angle >> 11) * EPSILON))
    end

    Strict.enforce(self, %i[initialize uniform normal])

    private

    def _dump(_depth) = Dump.seed(@seed)

    def threefry(x, y, key0, key1)
      key2 = (key0 ^ key1 ^ PARITY) & MASK
      x, y = odd_rounds(add_key(x, y, key0, key1, 0))
      x, y = even_rounds(add_key(x, y, key1, key2, 1))
      x, y = odd_rounds(add_key(x, y, key2, key0, 2))
      x, y = even_rounds(add_key(x, y, key0, key1, 3))
      x, y = odd_rounds(add_key(x, y, key1, key2, 4))
      add_key(x, y, key2, key0, 5)
    end

    def add_key(x, y, x_key, y_key, turn) = [(x + x_key) & MASK, (y + y_key + turn) & MASK]

    def odd_rounds(words)
      x, y = words
      x, y = round(x, y, 16)
      x, y = round(x, y, 42)
      x, y = round(x, y, 12)
      round(x, y, 31)
    end

    def even_rounds(words)
      x, y = words
      x, y = round(x, y, 16)
      x, y = round(x, y, 32)
      x, y = round(x, y, 24)
      round(x, y, 21)
    end

    def round(x, y, rotation)
      sum = (x + y) & MASK
      [sum, (((y << rotation) | (y >> (64 - rotation))) ^ sum) & MASK]
    end
  end
end
