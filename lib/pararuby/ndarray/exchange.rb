# frozen_string_literal: true

module ParaRuby
  # The ways out to files, to other libraries and to Marshal. The extension exports the MemoryView.
  class NDArray
    class << self
      private

      def _load(dump) = Dump.load_array(dump)
    end

    # Writes a file that NumPy reads. It replaces any old one all at once, or not at all.
    # With `worker`, which is true or an address, the file goes to a worker's --data-dir.
    # @example
    #   ParaRuby.eye(2).save_npy("eye.npy")
    #   ParaRuby.load_npy("eye.npy").shape # => [2, 2]
    def save_npy(path, worker: false)
      return Native.save_npy(self, File.path(path), Settings.context) unless worker

      Native.save_npy_on_worker(self, File.path(path), Cluster.__send__(:address_of, worker), Settings.context)
    end

    # A copy as a Numo array of the same dtype. Bools give a Numo::Bit.
    # @example
    #   ParaRuby.eye(2).to_numo.class # => Numo::DFloat
    def to_numo
      type = dtype
      raise TypeError, "Numo has no tuples such as #{type}; unzip them first" if type.is_a?(Array)

      numo = numo_class(Import::NUMO_DTYPES.key(type) || "Numo::Bit")
      return numo.new(shape) if empty?

      type == :bool ? numo.cast(cast(:uint8).to_numo) : numo.from_binary(to_binary, shape)
    end

    private

    def numo_class(name)
      Aside.call { require "numo/narray" } unless Object.const_defined?("Numo::NArray")
      Object.const_get(name)
    rescue LoadError => e
      raise LoadError, "to_numo needs the numo-narray gem; install it, or add it to the Gemfile (#{e.message})"
    end

    def _dump(_depth) = Dump.array(self)
  end
end
