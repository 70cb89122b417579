# frozen_string_literal: true

# Runs one block three ways: in plain Ruby, with ParaRuby in this process, and on a worker daemon.
# Checks that the numbers are equal, and writes the picture to mandelbrot.png.
require "etc"
require "pararuby"
require "rbconfig"
require "tmpdir"
require "zlib"

SIZE = 2048
LIMIT = 500
# Plain Ruby would take most of a minute, so it gets every 32nd row.
SAMPLED_ROWS = (16...SIZE).step(32).to_a
PALETTE = (0..255).flat_map { |shade| [shade * 2 - 60, shade * 3 / 2 - 20, shade * 3].map { _1.clamp(0, 255) } }

escape_time = proc do |y, x|
  cr, ci = -2.0 + 2.5 * x / SIZE, -1.25 + 2.5 * y / SIZE
  zr = zi = 0.0
  n = 0
  while n < LIMIT && zr * zr + zi * zi <= 4.0
    zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
    n += 1
  end
  n
end

# Gives the block's value and the seconds it took.
def timed
  started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  [yield, Process.clock_gettime(Process::CLOCK_MONOTONIC) - started]
end

# The first call may compile the block, and the second does not.
def draw(label, plain_seconds, &)
  _, first = timed { ParaRuby.tabulate(SIZE, SIZE, &).compute }
  image, seconds = timed { ParaRuby.tabulate(SIZE, SIZE, &).compute }
  puts format("%<label>-26s %<seconds>7.3f s  %<ratio>.0f times faster (first call %<first>.3f s)",
              label:, seconds:, ratio: plain_seconds / seconds, first:)
  image
end

# Starts a daemon on a free loopback port with a key of its own, and works there during the block.
def on_a_worker(&)
  pararuby = [RbConfig.ruby, File.expand_path("../exe/pararuby", __dir__)]
  Dir.mktmpdir do |folder|
    key = File.join(folder, "cluster.pem")
    log = File.join(folder, "worker.log")
    system(*pararuby, "keygen", key, out: File::NULL, exception: true)
    IO.popen([*pararuby, "worker", "--listen", "127.0.0.1:0", "--key", key], err: log) do |daemon|
      address = daemon.gets.to_s[/listening on (\S+)/, 1] or abort "The worker did not start:\n#{File.read(log)}"
      ParaRuby.connect(address, key:, &)
    ensure
      Process.kill(:TERM, daemon.pid)
    end
  end
end

def write_png(path, image)
  shades = image.map(dtype: :uint8) { |n| n == LIMIT ? 0 : 1 + (254 * Math.sqrt(n.fdiv(LIMIT))).floor }
  pixels = shades.to_binary
  rows = Array.new(SIZE) { |y| "\0".b + pixels.byteslice(y * SIZE, SIZE) }
  chunks = { "IHDR" => [SIZE, SIZE, 8, 3, 0, 0, 0].pack("N2C5"), "PLTE" => PALETTE.pack("C*"),
             "IDAT" => Zlib.deflate(rows.join), "IEND" => "" }
  body = chunks.map { |name, data| [data.bytesize, name, data, Zlib.crc32(name + data)].pack("Na4a*N") }
  File.binwrite(path, "\x89PNG\r\n\x1A\n".b + body.join)
end

puts "The Mandelbrot set, #{SIZE} x #{SIZE}, up to #{LIMIT} iterations"
expected, sample_seconds = timed { SAMPLED_ROWS.map { |y| Array.new(SIZE) { |x| escape_time.call(y, x) } } }
plain_seconds = sample_seconds * SIZE / SAMPLED_ROWS.size
puts format("%<label>-26s %<plain_seconds>7.3f s  estimated from %<rows>d of the rows, which took %<took>.3f s",
            label: "plain Ruby, one core", plain_seconds:, rows: SAMPLED_ROWS.size, took: sample_seconds)

image = draw("ParaRuby, #{Etc.nprocessors} cores", plain_seconds, &escape_time)
remote = on_a_worker { draw("ParaRuby, worker daemon", plain_seconds, &escape_time) }

abort "ParaRuby's numbers differ from Ruby's" unless SAMPLED_ROWS.map { |y| image[y, 0..].to_a } == expected
abort "The daemon's numbers differ from this process's" unless remote == image
puts "Those rows equal Ruby's, and the daemon's whole image equals this process's."

write_png("mandelbrot.png", image)
puts "Wrote mandelbrot.png"
