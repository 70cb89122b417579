# frozen_string_literal: true

module ParaRuby
  # Starting workers. Each of these connects as `ParaRuby.connect` does, for a block or from now on, and stops the
  # workers when the cluster closes or this process ends.
  class Cluster
    class << self
      # Starts `count` workers on this host.
      # @example
      #   ParaRuby::Cluster.local(2) { |cluster| cluster.workers.size } # => 2
      def local(count = 2, **options, &) = launch(launcher(:Local).new(count, **options), &)

      # Starts a worker on each host.
      # @example
      #   ParaRuby::Cluster.ssh("node1", "node2") { ParaRuby.range(100).sum } # => 4950
      def ssh(*hosts, **options, &) = launch(launcher(:Ssh).new(hosts, **options), &)

      # Starts a worker on each of `nodes:` Slurm nodes. Options that are not a worker's go to Slurm.
      # @example
      #   ParaRuby::Cluster.slurm(nodes: 2, time: "10:00") { ParaRuby.range(100).sum } # => 4950
      def slurm(**options, &) = launch(launcher(:Slurm).new(**options), &)

      private

      def launcher(name) = Aside.call { Launch }.const_get(name)

      def launch(workers, &)
        connect(workers.start, key: workers.key, insecure: workers.key.nil?, on_release: -> { workers.stop }, &)
      end
    end
    Strict.enforce(singleton_class, %i[local ssh slurm])
  end
end
