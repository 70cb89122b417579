// A thread packs a tile's kept entries in its cache, and copies them out once it knows how many the
// tiles before it kept.
#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "proto/dtypes.h"
#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/run/relay.h"
#include "worker/cpu/sinks/sinks.h"

namespace pararuby::cpu {
namespace {

using kernels::Status;

// Spares the processor from reading what is about to be overwritten. It fetches `upcoming`
// meanwhile.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size,
                     std::span<const std::byte> upcoming) {
#ifdef __x86_64__
  constexpr std::size_t kLine = 64;
  std::size_t done = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % kLine);
  std::memcpy(to, from, done);
  for (; size - done >= kLine; done += kLine) {
    if (done < upcoming.size()) __builtin_prefetch(&upcoming[done], 0, 2);
    const auto* const source = reinterpret_cast<const __m128i*>(from + done);
    auto* const target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
  }
  std::memcpy(to + done, from + done, size - done);
  _mm_sfence();
#else
  std::memcpy(to, from, size);
#endif
}

struct Output {
  std::size_t entry_bytes;
  ByteBuffer buffer;  // with addresses for every element of the range
};

// A leg needs room for all of its elements, though it may keep few. So it is cut short when that
// would take more than half of the free memory.
IndexRange reserve_leg(IndexRange rest, std::int64_t tile_size, std::int64_t kept,
                       std::vector<Output>& outputs) {
  std::size_t tile_bytes = 0;
  for (Output& output : outputs) {
    output.buffer.reserve(kept * output.entry_bytes);
    tile_bytes += tile_size * output.entry_bytes;
  }
  const std::size_t spare = (memory_limit() - std::min(memory_limit(), memory_used())) / 2;
  const auto tiles = static_cast<std::int64_t>(spare / std::max<std::size_t>(tile_bytes, 1));
  IndexRange leg = Relay::first_leg(rest, tile_size);
  leg.end = leg.begin + std::min(leg.size(), std::max<std::int64_t>(tiles, 1) * tile_size);
  for (Output& output : outputs) output.buffer.reserve((kept + leg.size()) * output.entry_bytes);
  return leg;
}

class Selector final : public Relay::Member {
 public:
  // `before` is how many entries the outputs have at the start of the relay.
  Selector(const Work& work, std::int64_t tile_size, std::vector<Output>& outputs,
           std::int64_t before)
      : work_(work),
        tile_size_(tile_size),
        outputs_(outputs),
        before_(before),
        runner_(work, std::ssize(outputs) * (tile_size + work.group_size())) {
    // A kernel writes whole vectors, and so a little past its last entry.
    for (void*& packed : runner_.outputs()) packed = runner_.take(tile_size + work.group_size());
  }

  [[nodiscard]] std::int64_t total() const { return before_; }

  const std::int64_t* prepare(IndexRange tile) override {
    runner_.call().kept = 0;
    is_prepared_ = runner_.cover(tile, [this](IndexRange piece) { return runner_.run(piece); });
    return is_prepared_ ? &runner_.call().kept : nullptr;
  }

  bool pass(IndexRange tile, const std::int64_t* summary) override {
    if (summary == nullptr) {
      if (!stand_in_) stand_in_ = std::make_unique<Selector>(work_, tile_size_, outputs_, 0);
      summary = stand_in_->prepare(tile);
      if (summary == nullptr) return false;
    }
    before_ += *summary;
    return true;
  }

  bool complete(IndexRange tile) override {
    if (!is_prepared_) return false;
    const std::int64_t kept = runner_.call().kept;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::size_t bytes = outputs_[i].entry_bytes;
      std::byte* const to = outputs_[i].buffer.data() + before_ * bytes;
      const auto* const from = static_cast<const std::byte*>(runner_.outputs()[i]);
      if (work_.indices.size() * bytes >= kLargeOutput) {
        copy_past_cache(to, from, kept * bytes, Relay::upcoming_input(work_, tile));
      } else {
        std::memcpy(to, from, kept * bytes);
      }
    }
    before_ += kept;
    work_.job.note_progress(tile.size());
    return true;
  }

 private:
  const Work& work_;
  std::int64_t tile_size_;
  std::vector<Output>& outputs_;
  std::int64_t before_;
  bool is_prepared_ = false;
  GroupRunner runner_;
  std::unique_ptr<Selector> stand_in_;  // for the tiles of threads that are late
};

}  // namespace

void write_select(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  writer.include("sinks");
  writer.open_run();
  writer.write_output_pointers();
  code.line("const unsigned real# = lane_bits(real_lanes(lane_offsets#, @));");
  code.line("Integer kept = call.kept;");
  writer.open_group_loop();
  code.line("const unsigned chosen# = lane_bits(result0#) & real#;");
  // The scope puts the whole group's loads ahead of these stores, whose addresses come late. They
  // are one line, since each part must be written in full before the next.
  code.open();
  std::string pack;
  for (int i = 1; i < writer.columns(); ++i) {
    pack += text("store_chosen(output", i - 1, " + kept, ", writer.entries_of(Role::kElement, i),
                 ", chosen#); ");
  }
  code.line(pack, "kept += count_lanes(chosen#);");
  code.close();
  code.line("call.kept = kept;");
  code.close();
  writer.close_function();
}

void run_select(const Work& work) {
  std::vector<Output> outputs;
  for (const int dtype : work.stage.select().outputs()) {
    const std::size_t bytes = entry_size(dtype);
    std::size_t room = 0;
    if (__builtin_mul_overflow(work.indices.size(), bytes, &room)) room = SIZE_MAX;
    outputs.push_back({bytes, ByteBuffer(std::min(room, memory_limit()))});
  }
  const std::int64_t tile_size =
      Relay::tile_size(work, std::ssize(outputs) * 2 * std::int64_t{sizeof(std::int64_t)});

  std::int64_t kept = 0;
  for (IndexRange rest = work.indices; !rest.empty();) {
    const IndexRange leg = reserve_leg(rest, tile_size, kept, outputs);
    Relay relay(work, leg, tile_size, 1);
    std::optional<std::int64_t> after;
    work.on_threads([&] {
      Selector selector(work, tile_size, outputs, kept);
      if (relay.join(selector)) after = selector.total();
    });
    if (!after || !work.job.wants(leg.end)) return;
    kept = *after;
    rest.begin = leg.end;
  }

  store::Chunks chunks;
  for (Output& output : outputs) {
    chunks.push_back(std::make_shared<store::Chunk>(
        std::move(output.buffer).shrink_to(kept * output.entry_bytes)));
  }
  work.job.add_selected(work.indices, std::move(chunks));
}

}  // namespace pararuby::cpu
