# frozen_string_literal: true

# One run, inside Network::SANDBOX. The argument is a seed, or a job's name for its undisturbed run. Prints a report as
# JSON.
require_relative "incident"
require_relative "jobs"

module Chaos
  # A job on three workers, with no incident, one, or a second once the first has been survived. The second falls
  # on another worker, if any holds data.
  class Run
    WORKERS = 3
    # The stencil costs as much as all the others together. With 11 turns and 5 kinds, 55 seeds meet every pair.
    TURNS = %w[map scan sort stencil map scan sort map scan sort sort].freeze

    # A job waits for a blow that has not fallen within so many steps, or on a fast host it would be over first.
    STEPS_FOR_BLOW = 2

    def initialize(name, kinds, random)
      @name = name
      @job = JOBS.fetch(name)
      @network = Network.new(WORKERS)
      @workers = @network.start_workers("--threads", "1", "--gpus", "none")
      @incidents = kinds.map.with_index { |kind, i| Incident.new("incident#{i}", kind, @network, random) }
      @schedule = @incidents.zip([0.0..0.3, 0.4..0.7]).to_h do |incident, range|
        from = random.rand(range)
        [incident, (from * @job.steps).floor..(random.rand(from..1.2) * @job.steps)]
      end
      @steps = []
    end

    def self.seeded(seed)
      random = Random.new(seed)
      kinds = [Incident::KINDS[seed % Incident::KINDS.size]]
      kinds << Incident::KINDS.sample(random:) if random.rand(2).zero?
      new(TURNS[seed % TURNS.size], kinds, random)
    end

    def report(evenly: false)
      worker_set = ParaRuby.connect(@workers.map(&:address), key: @workers.first.key).send(:worker_set)
      ParaRuby.const_get(:Native)::Testing.share_evenly(worker_set) if evenly
      array = iterate
      traffic = @network.bytes.slice("client", "peers")
      digests = [Chaos.digest(array)]
      @incidents.each(&:finish)
      # A worker that has come back must not spoil the result with what it still holds.
      digests << Chaos.digest(array)
      ParaRuby.const_get(:Native)::Testing.share_evenly(worker_set)
      wait_until_all_work
      @workers.each(&:finish)
      { job: @name, digests:, traffic:, incidents: @incidents.map { _1.report(@steps) } }
    rescue StandardError
      @workers.each { warn "log of #{_1.address}:", _1.log }
      warn(*@incidents.map { _1.report(@steps).inspect }, "after #{@steps.size} steps")
      raise
    end

    private

    def iterate
      array = @job.start
      while @steps.size < @job.steps
        @schedule.each { |incident, steps| incident.finish if @steps.size >= steps.end && survived?(incident) }
        @striking&.await_blow if @steps.size >= [@latest_step.to_i, @job.steps - 1].min
        coming = @incidents.find { !_1.victim }
        array = due?(coming) ? advance_into(coming, array) : advance(array)
      end
      array
    end

    def advance(array)
      start = Chaos.now
      @job.advance(array).tap { @steps << (start..Chaos.now) }
    end

    def advance_into(incident, array)
      return advance(array) if @steps.size >= @job.steps - 1

      holders = workers_of { array = advance(array) }
      spared = holders - @incidents.map(&:victim)
      @striking&.finish if spared.empty?
      incident.prepare(spared.empty? ? holders : spared)
      @striking = incident
      @latest_step = @steps.size + STEPS_FOR_BLOW
      incident.start(@steps.last(3).map { _1.end - _1.begin }.min)
      array
    end

    def due?(incident)
      incident && @steps.size >= @schedule[incident].begin &&
        @incidents.take_while { _1 != incident }.all? { survived?(_1) }
    end

    # The first whole step finds the loss at the latest, and the next begins by making second copies.
    def survived?(incident) = incident.began && @steps.size >= 2 && @steps[-2].begin > incident.began

    def workers_of(&)
      addresses = ParaRuby.profile(&).devices.select { _1.elements.positive? }.map(&:worker)
      @workers.select { addresses.include?(_1.address) }
    end

    def wait_until_all_work
      idle = @workers
      Chaos.wait_until("every worker is given work") do
        (idle -= workers_of { ParaRuby.range(1000).sum }).empty?
      end
    end
  end
end

subject = ARGV.fetch(0)
if (job = Chaos::JOBS[subject])
  in_process = job.digest_in_process
  # Its traffic is judged, so it is spread over all workers however fast they are.
  report = Chaos::Run.new(subject, [], nil).report(evenly: true)
  puts JSON.generate(report.merge(in_process:))
else
  puts JSON.generate(Chaos::Run.seeded(Integer(subject)).report)
end
