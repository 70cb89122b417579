# frozen_string_literal: true

module ParaRuby
  # Where a worker listens.
  class Address
    DEFAULT_PORT = 7117
    NAME = /[a-z0-9_][a-z0-9_.-]*/i
    IPV6 = /\h*:\h*:[\h:.]*(?:%[\w.-]+)?/
    FORM = /\A(?:(?:(?<host>#{NAME})|\[(?<host>#{IPV6})\])(?::(?<port>\d+))?|(?<host>#{IPV6}))\z/

    class << self
      # Takes Strings, or Arrays of them, each with any number of addresses between commas or whitespace.
      def list(texts)
        words = texts.flatten.flat_map do |text|
          raise TypeError, "a worker's address must be a String, not #{text.inspect}" unless text.is_a?(String)

          text.scrub.split(/[[:space:],]+/)
        end
        words.reject(&:empty?).map { |word| parse(word) }.uniq(&:to_s)
      end

      def from_environment
        list([ENV.fetch("PARARUBY_WORKERS", "")])
      rescue ArgumentError => e
        raise ArgumentError, "PARARUBY_WORKERS: #{e.message}"
      end

      private

      def parse(word)
        match = FORM.match(word)
        host = match && match[:host]
        port = ((match && match[:port]) || DEFAULT_PORT).to_i
        return new(host, port) if host && host?(host) && port.between?(1, 65_535)

        raise ArgumentError, "#{word.inspect} is not a worker's address; write HOST, HOST:PORT or [IPV6]:PORT, " \
                             "with a port from 1 to 65535"
      end

      # Digits alone are a port without its host, though a resolver would take them.
      def host?(text)
        return text.match?(/\D/) unless text.include?(":")

        Aside.call { require "ipaddr" }
        IPAddr.new(text.sub(/%.*/, "")).ipv6?
      rescue ArgumentError
        false
      end
    end

    attr_reader :host, :port

    def initialize(host, port)
      @host = host
      @port = port
    end

    def name? = !host.match?(/:|\A[\d.]+\z/)

    # One Address for each host that the name stands for. A name for one host is kept, so that it is looked up again if
    # that host moves. So is a name for none, since connecting to it gives the cause.
    def hosts = numbers.then { |found| found.size > 1 ? found : [self] }

    # The name's numeric addresses. IPv6 counts only if there is no IPv4, since a host often has both.
    def numbers
      Aside.call { require "socket" }
      found = Addrinfo.getaddrinfo(host, port, nil, :STREAM)
      found = found.select(&:ipv4?) if found.any?(&:ipv4?)
      found.map(&:ip_address).uniq.sort.map { |number| Address.new(number, port) }
    rescue SocketError
      []
    end

    def to_s = host.include?(":") ? "[#{host}]:#{port}" : "#{host}:#{port}"
  end
  private_constant :Address
end
