# frozen_string_literal: true

require_relative "cluster_test_case"
require_relative "../support/proxy"

# .npy files in the workers' --data-dir.
class FilesTest < ClusterTestCase
  def setup
    super
    FileUtils.mkdir(data)
  end

  def test_workers_that_share_a_folder_read_their_own_shares_and_outlive_each_other
    expected = digest(numbers.save_npy("#{data}/in.npy"))
    with_folder(2) do |daemons|
      array = ParaRuby.load_npy("in.npy", worker: true)
      report = ParaRuby.profile { assert_equal expected, digest(array) }

      assert_equal [0, 2], [report.bytes_moved, report.devices.count { _1.elements.positive? }]
      daemons[0].finish

      assert_equal expected, digest(array)
    end
  end

  def test_one_workers_file_is_shared_and_saved_without_passing_through_the_client
    numbers.save_npy("#{data}/in.npy")
    Daemons.run(1) do |daemons|
      Proxy.run(daemons.start("--data-dir", data)) do |proxy|
        daemons.connect([daemons[0].address, proxy.address]) do
          ParaRuby.load_npy("in.npy", worker: true).cumsum.save_npy("out.npy", worker: proxy.address).then { nil }
        end

        assert_operator proxy.client_bytes, :<, SIZE / 10
      end
    end
    assert_equal numbers.cumsum, ParaRuby.load_npy("#{data}/out.npy")
  end

  def test_a_saved_file_is_what_the_client_would_have_written
    arrays = [ParaRuby.tabulate(3, 5) { |y, x| [y * x, [x.even?, y * 0.5]] }, ParaRuby.zeros(0, 3), numbers(7)]
    arrays.each_with_index { |array, i| array.save_npy("#{folder}/#{i}.npy") }
    with_folder(1) do
      arrays.each_with_index do |array, i|
        array.save_npy("a.npy", worker: true)

        assert_equal File.binread("#{folder}/#{i}.npy"), File.binread("#{data}/a.npy")
        assert_equal array.to_a, ParaRuby.load_npy("a.npy", worker: true).to_a
      end
    end
  end

  def test_a_failed_save_leaves_the_old_file_and_nothing_else
    File.write("#{data}/a.npy", "old")
    with_folder(1) do
      failing = ParaRuby.range(SIZE).map { 1 / (SIZE - 1 - _1) }

      assert_raises(ZeroDivisionError) { failing.save_npy("a.npy", worker: true) }
      eventually { Dir.children(data) == ["a.npy"] }

      assert_equal "old", File.read("#{data}/a.npy")
    end
  end

  def test_no_path_leads_outside
    numbers(3).save_npy(outside = "#{folder}/outside.npy")
    { "link.npy" => outside, "up" => folder, "dangling.npy" => "#{folder}/new.npy" }
      .each { |name, target| File.symlink(target, "#{data}/#{name}") }
    with_folder(1) do
      %w[../outside.npy a/../../outside.npy link.npy up/outside.npy dangling.npy].push(outside, "").each do |path|
        assert_error(ArgumentError, "--data-dir") { ParaRuby.load_npy(path, worker: true) }
        assert_error(ArgumentError, "--data-dir") { numbers(5).save_npy(path, worker: true) }
      end
    end
    assert_equal [3, false], [ParaRuby.load_npy(outside).size, File.exist?("#{folder}/new.npy")]
  end

  def test_bad_files_are_named
    File.write("#{data}/notes.npy", "not an array")
    numbers(9).save_npy("#{data}/a.npy")
    with_folder(1) do |daemons|
      stale = ParaRuby.load_npy("a.npy", worker: true)
      numbers(8).save_npy("a.npy", worker: true)

      assert_error(ParaRuby::FormatError, "changed") { stale.sum }
      assert_error(ParaRuby::FormatError, "notes.npy") { ParaRuby.load_npy("notes.npy", worker: true) }
      assert_error(Errno::ENOENT, "none.npy", daemons[0].address) { ParaRuby.load_npy("none.npy", worker: true) }
      assert_error(ArgumentError, ".npy") { numbers(8).save_npy("cluster.pem", worker: true) }
    end
  end

  def test_copies_on_two_workers_must_have_the_same_contents
    with_two_folders do |daemons, first, second|
      [first, second].each { save_at_one_time(numbers(100_000), _1) }
      array = ParaRuby.load_npy("x.npy", worker: true)
      daemons[0].finish

      assert_equal numbers(100_000).sum, array.sum
      daemons[0].restart
      eventually { ParaRuby.devices.map(&:worker).uniq.size == 2 }
      [numbers(100_000).put([54_321], -1), numbers(7)].each do |other|
        save_at_one_time(other, second)

        assert_error(ParaRuby::FormatError, "different files", *daemons.map(&:address)) { ParaRuby.load_npy("x.npy", worker: true) }
        assert_equal other, ParaRuby.load_npy("x.npy", worker: daemons[1].address)
      end
    end
  end

  def test_a_file_that_is_rewritten_with_its_size_and_time_is_noticed_here_and_on_a_worker
    path = save_at_one_time(numbers(100_000), data)
    other = save_at_one_time(numbers(100_000).put([54_321], -1), folder)
    with_folder(1) do
      arrays = [ParaRuby.load_npy(path), ParaRuby.load_npy("x.npy", worker: true)]
      FileUtils.cp(other, path, preserve: true)

      arrays.each { |array| assert_error(ParaRuby::FormatError, "changed") { array.sum } }
    end
  end

  def test_a_rename_before_or_after_hides_no_rewrite
    other = save_at_one_time(numbers(100_000) + 1, folder)
    before, after = Array.new(2) do |i|
      ParaRuby.load_npy(path = save_at_one_time(numbers(100_000), data)).tap do |array|
        File.rename(path, moved = "#{path}.#{i}")
        assert_equal 0, array[0] if i.zero?
        FileUtils.cp(other, moved, preserve: true)
      end
    end

    [before, after].each { |array| assert_error(ParaRuby::FormatError, "changed") { array.sum } }
  end

  def test_an_array_from_a_workers_file_outlives_the_cluster
    numbers(100_000).save_npy("#{data}/in.npy")
    loaded = made = nil
    with_folder(2) { loaded = ParaRuby.load_npy("in.npy", worker: true) }
    with_folder(1) { made = (ParaRuby.load_npy("in.npy", worker: true) + 1).compute }

    assert_equal [numbers(100_000), numbers(100_000) + 1], [loaded, made]
  end

  def test_arrays_outlive_both_the_cluster_and_the_file_that_they_came_from
    [->(made) { made.save_npy("in.npy", worker: true) }, ->(_) { File.delete("#{data}/in.npy") }].each do |change|
      numbers(100_000).save_npy("#{data}/in.npy")
      unread = read = made = nil
      with_folder(2) do
        unread, read = Array.new(2) { ParaRuby.load_npy("in.npy", worker: true) }
        read.compute
        change.call(made = (ParaRuby.load_npy("in.npy", worker: true) + 1).compute)
      end

      assert_equal [numbers(100_000), numbers(100_000) + 1], [read, made]
      assert_error(ParaRuby::FormatError, "in.npy", "changed or deleted") { unread.sum }
    end
  end

  def test_a_computed_array_outlives_both_the_cluster_and_the_clients_file
    path = save_at_one_time(numbers(100_000), folder)
    arrays = shared.connect { [ParaRuby.load_npy(path).compute, ((ParaRuby.load_npy(path) + 1).compute * 2).compute] }
    File.truncate(path, 0)

    assert_equal [numbers(100_000), (numbers(100_000) + 1) * 2], arrays
  end

  def test_a_worker_that_joins_later_takes_over_a_shared_file
    numbers(100_000).save_npy("#{data}/in.npy")
    Daemons.run(3, "--data-dir", data) do |daemons|
      cluster = daemons.connect(daemons[0].address)
      array = ParaRuby.load_npy("in.npy", worker: true)
      cluster.add(daemons[1].address).remove(daemons[0].address).add(daemons[2].address)
      daemons[1].finish

      assert_equal 0, ParaRuby.profile { assert_equal digest(numbers(100_000)), digest(array) }.bytes_moved
    end
  end

  def test_a_worker_without_a_folder_has_no_files
    assert_error(ArgumentError, "connect") { ParaRuby.load_npy("a.npy", worker: true) }
    shared.connect do
      assert_error(ArgumentError, "--data-dir") { ParaRuby.load_npy("a.npy", worker: true) }
      assert_error(ArgumentError, "--data-dir") { numbers(3).save_npy("a.npy", worker: true) }
    end
  end

  private

  def data = File.join(folder, "data")

  def save_at_one_time(array, place)
    "#{place}/x.npy".tap do |path|
      array.save_npy(path)
      File.utime(1e9, 1e9, path)
    end
  end

  def with_two_folders
    Daemons.run(1, "--data-dir", data) do |daemons|
      Daemon.run("--threads", "1", "--data-dir", folder, key: daemons.key) do |other|
        daemons.connect([daemons[0].address, other.address]) { yield([daemons[0], other], data, folder).then { nil } }
      end
    end
  end

  def with_folder(count)
    Daemons.run(count, "--data-dir", data) { |daemons| daemons.connect { yield(daemons).then { nil } } }
  end
end
