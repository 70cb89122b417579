# frozen_string_literal: true

module ParaRuby
  class Launch
    # A worker on each host.
    class Ssh < Launch
      # Nothing can answer a prompt, and a dead host must not keep its ssh for ever. The user's options come first,
      # and so win.
      OPTIONS = %w[-T -o BatchMode=yes -o ServerAliveInterval=15].freeze
      # A command that ssh runs often lacks the gems' folder on its PATH, so this host's installation is tried first.
      FIND_WORKER = 'if [ -x "$0" ]; then exec "$0" "$@"; else exec pararuby worker "$@"; fi'
      # ssh's ProxyCommand and Match hand a host's name, and its user's, to a shell.
      HOST = %r{\A(?!(?:.*@)?-)[[:alnum:]_.@:%/+\[\]-]+\z}

      def initialize(hosts, command: nil, ssh_options: [], **options)
        @hosts = list(hosts)
        @command = command ? words(command) : ["sh", "-c", FIND_WORKER, DAEMON]
        @ssh = ["ssh", *words(ssh_options), *OPTIONS]
        super(**options)
      end

      private

      def list(texts)
        hosts = texts.flatten.flat_map do |text|
          raise TypeError, "a host is a String, not #{text.inspect}" unless text.is_a?(String)

          text.scrub.scan(/[^[:space:],]+/).flatten.compact
        end
        stray = hosts.grep_v(HOST).first
        raise ArgumentError, "#{stray.inspect} is not a host, nor user@host" if stray

        hosts.empty? ? raise(ArgumentError, "Cluster.ssh needs at least one host") : hosts
      end

      def start_workers
        remote = [*@command, *worker_flags(listen: "0.0.0.0:0")].shelljoin
        children = @hosts.map { |host| spawn_child("the worker on #{host}", [*@ssh, "--", host, remote]) }
        ports = children.map { |child| await(child, /listening on \S+:(\d+)\z/)[1] }
        @hosts.zip(ports).map { |host, port| join(real_name(host), port) }
      end

      # The host may be an alias from ssh's configuration, or have a user's name in front.
      def real_name(host)
        settings, = Open3.capture3(*@ssh, "-G", "--", host)
        settings[/^hostname (\S+)$/, 1] || host.sub(/\A.*@/, "")
      end
    end
  end
end
