# frozen_string_literal: true

require_relative "../helper"
require "pararuby/cluster/address"

class AddressTest < ParaRubyTest
  def list(*texts) = internal(:Address).list(texts).map(&:to_s)

  def test_the_port_may_be_left_out
    assert_equal %w[gpu1:7117 10.0.0.2:7117 gpu_2.example.:80], list("gpu1", "10.0.0.2", "gpu_2.example.:80")
  end

  def test_ipv6_with_and_without_brackets
    assert_equal %w[[::1]:80 [::2]:7117 [2001:db8::7]:7117 [fe80::1%eth0]:9],
                 list("[::1]:80", "[::2]", "2001:db8::7", "[fe80::1%eth0]:9")
  end

  def test_commas_whitespace_and_arrays_separate_addresses
    assert_equal %w[a:1 b:2 c:3 d:4 e:5], list(" a:1, b:2,,\r\nc:3\t\n", ["d:4\u00A0e:5"])
    assert_empty list(" ,\n")
  end

  def test_an_address_counts_once
    assert_equal %w[a:7117], list("a", "a:7117")
  end

  def test_a_bad_address_is_named
    bad = "host: :80 7117 host:0 host:65536 host:http http://host:1 unix:/run/a [::1 [host]:1 a:1:2 ::1::2"
    bad.split.each do |text|
      assert_error(ArgumentError, text.inspect, "HOST:PORT") { list("good:1, #{text}") }
    end
    assert_error(ArgumentError, "not a worker's address") { list("caf\xE9:1") }
    assert_error(TypeError, "String", "7117") { list("host", 7117) }
  end
end
