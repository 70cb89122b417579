# frozen_string_literal: true

module ParaRuby
  # The settings and the worker in force: the process's defaults, under the current fiber's overrides.
  #
  # Beside the public settings there are three of our own: `worker` (nil for the embedded one), `recorders` (one per
  # enclosing profile) and `policy`, for another way to share out work than by measured speeds.
  module Settings
    Device = Struct.new(:worker, :kind, :name, :memory)

    # One fiber's overrides. `cached` pairs the defaults that they last met with the context that came of it.
    Scope = Struct.new(:overrides, :cached)

    MOST_BYTES = (2**63) - 1

    RULES = {
      device: [":auto, :cpu or :gpu", ->(value) { %i[auto cpu gpu].include?(value) }],
      split: [":adaptive, :sampled or a number from 0.0 to 1.0",
              ->(value) { %i[adaptive sampled].include?(value) || (value.is_a?(Numeric) && (0..1).cover?(value)) }],
      threads: ["a positive Integer, or nil for all",
                ->(value) { value.nil? || (value.is_a?(Integer) && value.positive?) }],
      gpu_memory: ["a positive number of bytes, or nil for all",
                   ->(value) { value.nil? || (value.is_a?(Integer) && value.positive?) }],
      progress: ["true, false or nil", ->(value) { [true, false, nil].include?(value) }]
    }.freeze

    @defaults = { device: :auto, split: :adaptive }.freeze
    @outermost = Scope.new({})

    class << self
      def validate(settings)
        settings.each do |name, value|
          expected, rule = RULES.fetch(name) do
            raise ArgumentError, "unknown setting #{name.inspect}; the settings are #{RULES.keys.join(", ")}"
          end
          raise ArgumentError, "#{name}: must be #{expected}, not #{value.inspect}" unless rule.call(value)
        end
      end

      def configure(settings)
        @defaults = @defaults.merge(settings).freeze
        nil
      end

      # Gives the block's value. If that is an array it is computed first, while the settings still hold.
      def with(settings)
        raise ArgumentError, "no block given" unless block_given?

        outer = Thread.current[:pararuby_scope]
        begin
          Thread.current[:pararuby_scope] = Scope.new(scope.overrides.merge(settings))
          value = yield # : untyped
          value.compute if value in NDArray
          value
        ensure
          Thread.current[:pararuby_scope] = outer
        end
      end

      def [](name) = scope.overrides.fetch(name) { @defaults[name] }

      # What native code needs to know in order to run work.
      def context
        current = scope
        cached = current.cached
        return cached.last if cached && cached.first.equal?(@defaults)

        connect_from_environment unless current.overrides.key?(:worker)
        defaults = @defaults
        context_for(defaults.merge(current.overrides)).tap { |context| current.cached = [defaults, context] }
      end

      def devices
        Native.devices(context).map { |worker, kind, name, memory| Device.new(worker, kind, name, memory).freeze }
      end

      private

      def scope = Thread.current[:pararuby_scope] || @outermost

      def context_for(settings)
        worker, device, threads, gpu_memory = settings.values_at(:worker, :device, :threads, :gpu_memory)
        Native::Context.new(worker, device, threads, gpu_memory&.clamp(..MOST_BYTES), settings[:policy],
                            settings[:recorders] || [], settings[:split], settings[:progress])
      end

      # PARARUBY_WORKERS counts until a worker is chosen, even if that is the embedded one.
      def connect_from_environment
        return if @defaults.key?(:worker) || ENV.fetch("PARARUBY_WORKERS", "").strip.empty?

        Aside.call { Cluster.__send__(:connect_from_environment) }
      end
    end
  end
end
