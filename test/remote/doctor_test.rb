# frozen_string_literal: true

require_relative "remote_test_case"
require_relative "../support/cuda_driver"

class DoctorTest < RemoteTestCase
  # Asserts the exit status, and that a line of the output matches each pattern.
  def assert_finds(expected_status, *patterns, arguments: [], **env)
    env = { "PARARUBY_CACHE_DIR" => File.join(folder, "cache"), "PARARUBY_SIMD" => nil, **env }
    output, errors, status = pararuby("doctor", *arguments, env:)

    assert_equal ["", expected_status], [errors, status], output
    patterns.each { assert_match(/^#{_1}/, output) }
  end

  def test_a_healthy_host_and_worker
    assert_finds(0, /ok +vectors +\w+, \d+ bits/, %r{ok +compiler +/}, /ok +cache +#{folder}/, /ok +OpenBLAS/,
                 /ok +CUDA +a block ran on \w/, %r{ok +cuBLAS .*\n +/.*/libcublas\.so\.13$}, /ok +GPU sort/,
                 /ok +key +#{daemon.key}/, /ok +worker +#{daemon.address} ran a block/,
                 **daemon.env, **CudaDriver.env)
  end

  def test_what_is_not_in_use_is_no_failure_and_no_key_is_made
    assert_finds(0, /note +key .*first use/, /note +workers +none/)
    assert_empty Dir.glob("**/*.pem", base: folder)
  end

  def test_a_missing_compiler_and_a_broken_gpu_driver
    assert_finds(1, /FAILED +compiler .*PARARUBY_CXX/, /note +cache +not tried/, /FAILED +CUDA .*absent\.so/,
                 "PARARUBY_CXX" => "no-such-compiler", "PARARUBY_CUDA_DRIVER" => File.join(folder, "absent.so"))
  end

  def test_a_build_that_had_no_nvcc
    assert_finds(0, /ok +CUDA/, /note +GPU sort .*nvcc/, **CudaDriver.env, "TEST_CUDA_SORT" => "none")
  end

  def test_a_compiler_that_fails
    assert_finds(1, /FAILED +compiler .*false failed on a kernel/, "PARARUBY_CXX" => "false")
  end

  def test_an_unknown_vector_width
    assert_finds(1, /FAILED +vectors .*unset it/, /note +compiler +not tried/, "PARARUBY_SIMD" => "avx9")
  end

  def test_a_cache_that_cannot_be_written_or_trusted
    assert_finds(0, /note +cache .*nothing can be written.*PARARUBY_CACHE_DIR/, "PARARUBY_CACHE_DIR" => File::NULL)
    File.chmod(0o777, FileUtils.mkdir_p(File.join(folder, "cache", "kernels")).first)

    assert_finds(1, /FAILED +cache .*other users could change/)
  end

  def test_a_damaged_key_and_one_that_others_can_read
    key = File.join(folder, "key.pem").tap { File.write(_1, "hello") }

    assert_finds(1, /FAILED +key .*damaged.*pararuby keygen/, "PARARUBY_KEY" => key)
    File.write(key, File.read(daemon.key))
    File.chmod(0o644, key)

    assert_finds(1, /FAILED +key .*chmod 600/, arguments: ["--key", key])
  end

  def test_a_worker_that_is_down_and_one_with_another_key
    with_closed_port do |address|
      assert_finds(1, /FAILED +worker .*#{address}.*refused.*pararuby worker/,
                   /FAILED +worker .*#{daemon.address}.*key/, arguments: [address, daemon.address])
    end
  end
end
