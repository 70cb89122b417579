# frozen_string_literal: true

module ParaRuby
  class Launch
    # The shell commands that find this version's worker on another host, or put it in the user's cache there.
    module RemoteWorker
      FOLDER = File.dirname(DAEMON)
      # What FIND prints when there is none.
      MISSING = /no worker on (?<platform>\S+ \S+)\z/
      PLATFORM = "Linux x86_64"

      # $0 is the version. Each script is one line, since a login shell such as csh cannot quote more.
      PRELUDE = <<~SH.tr("\n", " ")
        cache=${PARARUBY_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pararuby}; kept=$cache/worker-$0;
        is_right() { [ "$("$1" --version 2>/dev/null </dev/null)" = "pararuby $0" ]; };
      SH
      # A command that ssh runs often lacks the gems' folder on its PATH, so $1 is this host's own installation.
      FIND = PRELUDE + <<~SH.tr("\n", " ")
        own=$1; shift;
        [ -O "$kept" ] && is_right "$kept/pararuby-worker" && exec "$kept/pararuby-worker" "$@";
        is_right "$own" && exec "$own" "$@";
        is_right pararuby && exec pararuby worker "$@";
        echo "no worker on $(uname -sm)"
      SH
      # The folder gets its name only once it is whole. Another host that shares the home may have got there first.
      KEEP = PRELUDE + <<~SH.tr("\n", " ")
        set -e; umask 077; mkdir -p "$cache"; part=$(mktemp -d "$kept.XXXXXX");
        trap 'rm -rf "$part"' EXIT; trap 'exit 1' HUP INT PIPE TERM;
        tar -xf - --no-same-owner --no-same-permissions -C "$part"; "$part/pararuby-worker" --version >/dev/null;
        mv -T "$part" "$kept" 2>/dev/null || is_right "$kept/pararuby-worker" ||
          { rm -rf "$kept"; mv -T "$part" "$kept"; };
        echo kept
      SH

      class << self
        # The worker's flags go after it.
        def find = ["sh", "-c", FIND, VERSION, DAEMON]

        # A command for this host, given one that runs its last argument on the other. It leaves out the folder of each
        # Ruby. The program goes last, so that a copy which is cut short has none.
        def send_through(shell)
          files = Dir.children(FOLDER).grep_v(/\A\d+\.\d+\z/) - ["pararuby-worker"] + ["pararuby-worker"]
          pack = ["tar", "-cf", "-", "-C", FOLDER, *files]
          ["sh", "-c", "#{pack.shelljoin} | \"$@\"", "sh", *shell, ["sh", "-c", KEEP, VERSION].shelljoin]
        end

        # Why the worker cannot be sent to such a host, or nil.
        def obstacle(platform)
          return "the prebuilt worker runs on #{PLATFORM}, and that host has #{platform}" unless platform == PLATFORM

          "only the prebuilt gem has a worker that can be sent" unless File.exist?("#{FOLDER}/pararuby-clang")
        end
      end
    end
  end
end
