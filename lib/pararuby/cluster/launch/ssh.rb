# frozen_string_literal: true

require_relative "remote_worker"

module ParaRuby
  class Launch
    # A worker on each host.
    class Ssh < Launch
      # Nothing can answer a prompt, and a dead host must not keep its ssh for ever. The user's options come first,
      # and so win.
      OPTIONS = %w[-T -o BatchMode=yes -o ServerAliveInterval=15].freeze
      READY = /listening on \S+:(?<port>\d+)\z/
      # ssh's ProxyCommand and Match hand a host's name, and its user's, to a shell.
      HOST = %r{\A(?!(?:.*@)?-)[[:alnum:]_.@:%/+\[\]-]+\z}

      def initialize(hosts, command: nil, ssh_options: [], **options)
        @hosts = list(hosts)
        @command = command ? words(command) : RemoteWorker.find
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
        children = @hosts.map { |host| start_on(host) }
        reports = children.map { |child| await(child, Regexp.union(READY, RemoteWorker::MISSING)) }
        lacking = @hosts.each_index.reject { |index| reports.fetch(index)[:port] }
        send_worker(lacking.to_h { |index| [@hosts.fetch(index), reports.fetch(index)[:platform]] })
        again = lacking.to_h { |index| [index, start_on(@hosts.fetch(index))] }
        again.each { |index, child| reports[index] = await(child, READY) }
        @hosts.zip(reports.map { |report| report[:port] }).map { |host, port| join(real_name(host), port) }
      end

      def start_on(host)
        remote = [*@command, *worker_flags(listen: "0.0.0.0:0")].shelljoin
        spawn_child("the worker on #{host}", [*@ssh, "--", host, remote])
      end

      # That takes as long as the link needs, so the time that it takes does not count.
      def send_worker(platforms)
        senders = platforms.map do |host, platform|
          obstacle = RemoteWorker.obstacle(platform)
          raise ConnectionError, "#{host} has no ParaRuby #{VERSION}; install it there, since #{obstacle}" if obstacle

          spawn_child("the copy of the worker to #{host}", RemoteWorker.send_through([*@ssh, "-C", "--", host]))
        end
        started = Child.now
        senders.each { |sender| sender.read(/kept\z/, nil) }
        @deadline = @deadline&.+(Child.now - started)
      end

      # The host may be an alias from ssh's configuration, or have a user's name in front.
      def real_name(host)
        settings, = Open3.capture3(*@ssh, "-G", "--", host)
        settings[/^hostname (\S+)$/, 1] || host.sub(/\A.*@/, "")
      end
    end
  end
end
