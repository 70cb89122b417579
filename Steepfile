# frozen_string_literal: true

target :lib do
  check "lib"
  signature "sig"
  library "etc", "fileutils", "ipaddr", "json", "monitor", "objspace", "openssl", "optparse", "timeout",
          "open3", "shellwords", "tempfile", "tmpdir", "zlib"
end
