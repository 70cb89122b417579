# frozen_string_literal: true

require_relative "remote_test_case"

class PollerTest < RemoteTestCase
  # If it did, the parent would now and then take an event of the child's, whose call would then time out.
  def test_a_parent_does_not_watch_the_sockets_of_its_forked_child
    assert_equal "true\n", run_ruby(<<~'RUBY', env: daemon.env)
      def watched = Dir["/proc/self/fdinfo/*"].flat_map { (File.read(_1) rescue "").scan(/^tfd:.* ino:(\h+) sdev:(\h+)/) }
      ParaRuby.connect { ParaRuby.range(10).sum }
      reader, writer = IO.pipe
      child = fork do
        before = watched
        ParaRuby.range(10).sum
        Marshal.dump(watched - before, writer)
        sleep
      end
      writer.close
      sockets = Marshal.load(reader)
      p sockets.any? && !sockets.intersect?(watched)
      Process.kill(:KILL, child)
    RUBY
  end
end
