# frozen_string_literal: true

module ParaRuby
  # Reaches workers with one key, or with none.
  class Connector
    def initialize(key: nil, insecure: false)
      raise ArgumentError, "insecure: must be true or false, not #{insecure.inspect}" unless [true, false,
                                                                                              nil].include?(insecure)
      raise ArgumentError, "give key: or insecure: true, not both" if key && insecure
      raise ArgumentError, "key: must name a file, but it is empty" if key == ""

      @key = key.nil? ? nil : File.expand_path(key)
      @insecure = insecure ? true : false
    end

    # A Native::Worker that has answered.
    def connect(address) = Native.connect(address.host, address.port, @key, @insecure)
  end
  private_constant :Connector
end
