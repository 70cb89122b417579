# frozen_string_literal: true

require_relative "cluster_test_case"

# Faults that other cluster libraries have had, each tried on several workers.
class PitfallsTest < ClusterTestCase
  def test_chunks_thinner_than_the_radius_outlive_a_worker
    Daemons.run(3) do |daemons|
      daemons.connect do
        source = nil
        holders = worker_shares { source = in_pieces(11) { ParaRuby.range(0..10).compute } }
        sums = -> { source.stencil(boundary: 0) { |g| (-2..2).sum { g[_1] } }.to_a }
        before = in_pieces(11, &sums)
        daemons[1].finish

        assert_equal [3, [[3, 6, 10, 15, 20, 25, 30, 35, 40, 34, 27]] * 2], [holders.size, [before, sums.call]]
      end
    end
  end

  def test_an_error_in_the_last_element_reaches_the_caller_from_every_kind_of_pass
    shared.connect do
      [:sum.to_proc, :compute.to_proc, -> { _1.cumsum.compute }, -> { _1.sort.compute }].each do |operation|
        array = ParaRuby.range(10_000_000).map { |i| 7 / (9_999_999 - i) }

        assert_error(ZeroDivisionError, "9999999") { operation.call(array) }
      end
    end
  end

  def test_ctrl_c_stops_every_worker_and_keeps_their_arrays
    previous = trap("INT", "DEFAULT")
    expected = numbers.sum
    shared.connect do
      array = numbers.compute
      user = Thread.new { shared.each { wait_for_kernel(_1) }.then { Process.kill(:INT, Process.pid) } }
      assert_raises(Interrupt) { Timeout.timeout(180) { endless_array(30_000).sum } }
      shared.each { wait_for_kernel(_1, running: false) }

      assert_equal SIZE, worker_shares { assert_equal expected, array.sum }.values.sum
    ensure
      user&.kill
    end
  ensure
    trap("INT", previous)
  end

  def test_a_forked_child_makes_spread_arrays_again_and_the_parent_keeps_its_own
    assert_equal "true\ntrue\n#{SIZE}\n", run_ruby(<<~RUBY, env: environment)
      sorted = ParaRuby.range(#{SIZE}).map { |i| (i * 7919) % #{PRIME} }.compute.sort.compute
      expected = sorted.cumsum.sum
      system("true")
      2.times do
        Process.wait(fork { p sorted.cumsum.sum == expected })
        abort "the child failed: \#{$?}" unless $?.success?
      end
      p ParaRuby.profile { sorted.sum }.devices.sum(&:elements)
    RUBY
  end

  # Together they are ten times what the workers may hold.
  def test_discarded_results_fill_no_worker
    Daemons.run(3, "--memory", "32M") do |daemons|
      daemons.connect { 60.times { |n| assert_equal n, ParaRuby.tabulate(2 << 20) { |i| i + n }.compute[0] } }

      eventually { daemons.sum { memory_used_on(_1) }.zero? }
    end
  end

  def test_a_captured_array_beyond_grpcs_usual_limit_goes_from_worker_to_worker_intact
    bytes = Random.new(1).bytes((4 << 20) + 1)
    shared.connect do
      copy = in_pieces(3) do
        table = ParaRuby.from_binary(bytes, dtype: :uint8).map(dtype: :uint8) { 255 - _1 }.compute
        ParaRuby.tabulate(bytes.size, dtype: :uint8) { |i| 255 - table[-1 - i] }.to_binary
      end

      assert bytes.reverse == copy, "the bytes differ"
    end
  end
end
