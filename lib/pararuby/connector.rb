# frozen_string_literal: true

module ParaRuby
  # Reaches workers with one key, or with none.
  class Connector
    def initialize(key: nil, insecure: false)
      raise ArgumentError, "insecure: must be true or false, not #{insecure.inspect}" unless [true, false,
                                                                                              nil].include?(insecure)
      raise ArgumentError, "give key: or insecure: true, not both" if key && insecure
      raise ArgumentError, "key: must name a file, but it is empty" if key && File.path(key).empty?

      @key = key ? File.expand_path(key) : nil
      @insecure = insecure ? true : false
    end

    # A Native::Worker that has answered.
    def connect(address) = Native.connect(address.host, address.port, @key, @insecure)
  end
  private_constant :Connector
end
