# frozen_string_literal: true

require_relative "remote_test_case"
require_relative "../support/proxy"

class VersionTest < RemoteTestCase
  OTHER = ParaRuby::VERSION.tr("0-9", "9")
  REFUSAL = "runs ParaRuby #{OTHER} and the client runs #{ParaRuby::VERSION}; install the same version".freeze

  # It makes each end take the other for another version.
  class Translator < Proxy
    private

    def pump(from, to, *)
      loop { to.write(from.readpartial(1 << 20).gsub(ParaRuby::VERSION.size.chr + ParaRuby::VERSION, OTHER.size.chr + OTHER)) }
    rescue IOError, SystemCallError
      to.close
    end
  end

  def test_connect_status_and_doctor_name_both_versions_and_the_fix
    Daemon.run(insecure: true) do |own|
      Translator.run(own) do |proxy|
        assert_error(ParaRuby::ConnectionError, proxy.address, REFUSAL) { ParaRuby.connect(proxy.address, insecure: true) }
        assert_includes own.log, "the client runs #{OTHER}"
        %w[status doctor].each do |command|
          output, _, status = pararuby(command, "--insecure", proxy.address)

          assert_equal [true, 1], [output.include?(REFUSAL), status], output
        end
      end
    end
  end
end
