#include "worker/raw/helper/execution.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "proto/dtypes.h"
#include "worker/raw/helper/arguments.h"

namespace pararuby::raw {
namespace {

using Clock = std::chrono::steady_clock;

// At most as many elements as a grid of one-thread blocks can have.
constexpr std::uint64_t kLargestChunk = std::uint64_t{256} << 20;
constexpr std::size_t kLongestLog = std::size_t{64} << 10;

std::uint64_t divide_up(std::uint64_t total, std::uint64_t divisor) {
  return total / divisor + (total % divisor == 0 ? 0 : 1);
}

// One card's part in a task.
struct Share {
  Card& card;
  const LoadedKernel& kernel;
  std::vector<std::uint64_t> words;
  cuda::Launch launch;
  std::uint64_t room = 0;  // the bytes that it may still take
  std::vector<std::unique_ptr<cuda::DeviceMemory>> memory{};
  Clock::time_point started{};

  cuda::DeviceAddress allocate(std::uint64_t bytes) {
    if (bytes > room) {
      throw Error(ErrorKind::kOutOfMemory,
                  "an array of " + std::to_string(bytes) + " bytes does not fit in the " +
                      std::to_string(room) + " that are left to use on " + card.properties.name);
    }
    room -= bytes;
    memory.push_back(card.context->allocate(std::max<std::uint64_t>(bytes, 1)));
    return memory.back()->address();
  }

  void start() {
    std::vector<const void*> pointers;
    pointers.reserve(words.size());
    for (const std::uint64_t& word : words) pointers.push_back(&word);
    started = Clock::now();
    card.stream->record(*card.started);
    card.stream->launch(*kernel.function, launch, pointers);
    card.stream->record(*card.finished);
  }
};

class Execution {
 public:
  Execution(const v1::RawTask& task, const Channel& channel, v1::RawResult& result)
      : task_(task), channel_(channel), result_(result) {}

  void check_on(Card& card, Cards& cards) {
    const LoadedKernel& kernel = cards.load(task_.kernel(), card, *result_.mutable_work());
    std::vector<std::uint64_t> words = bind_arguments(task_, kernel.parameters);
    const cuda::Launch launch =
        checked_launch(task_, card.properties, kernel.function->attributes());
    std::uint64_t room = std::min(card.gpu.budget, card.context->free_memory());
    if (task_.gpu_memory() != 0) room = std::min(room, task_.gpu_memory());
    shares_.push_back({card, kernel, std::move(words), launch, room});
  }

  void launch() {
    Share& share = shares_.front();
    upload_arrays(0);
    share.start();
    double threads = 1;
    for (const auto& extent : {share.launch.grid, share.launch.block}) {
      for (const std::uint32_t length : extent) threads *= length;
    }
    wait_for(share, static_cast<std::int64_t>(std::min(threads, 0x1p62)));

    for (int i = 0; i < task_.arguments_size(); ++i) {
      if (!task_.arguments(i).has_array() || share.kernel.parameters[i].is_const) continue;
      const std::uint64_t size = task_.arguments(i).array().size();
      tell_worker(channel_, {.kind = Note::Kind::kMake, .size = size});
      download(share.card, share.words[i], size, result_.changed_size(), 0);
      result_.add_changed(i);
    }
  }

  // In each round every card computes one chunk.
  void tabulate() {
    const v1::RawTask::Tabulate& range = task_.tabulate();
    const std::uint64_t width = traits_of(range.dtype()).bytes;
    const std::uint64_t size = checked_size(range, width);
    tell_worker(channel_, {.kind = Note::Kind::kMake, .size = size * width});
    if (size == 0) return;
    upload_arrays(kTabulateParameters);

    std::uint64_t chunk = std::min(divide_up(size, shares_.size()), kLargestChunk / width);
    // Half is left for the kernel's own stack and heap.
    for (const Share& share : shares_) chunk = std::min(chunk, share.room / 2 / width);
    chunk = std::max<std::uint64_t>(chunk, 1);
    for (Share& share : shares_) share.words[kOut] = share.allocate(chunk * width);

    for (std::uint64_t begun = 0, done = 0; done < size;) {
      for (auto share = shares_.begin(); share != shares_.end() && begun < size; ++share) {
        const std::uint64_t count = std::min(chunk, size - begun);
        share->words[kOffset] = range.begin() + begun;
        share->words[kCount] = count;
        share->launch.grid[0] = divide_up(count, share->launch.block[0]);
        share->card.stream->fill(share->words[kOut], 0, count * width);
        share->start();
        begun += count;
      }
      for (auto share = shares_.begin(); done < begun; ++share) {
        const std::uint64_t count = share->words[kCount];
        wait_for(*share, static_cast<std::int64_t>(count));
        download(share->card, share->words[kOut], count * width, 0, done * width);
        done += count;
      }
    }
  }

 private:
  enum TabulateParameter { kOut, kOffset, kCount };

  static std::uint64_t checked_size(const v1::RawTask::Tabulate& range, std::uint64_t width) {
    if (range.begin() < 0 || range.end() < range.begin()) {
      throw Error(ErrorKind::kInvalidRequest, "the range to tabulate is not one");
    }
    const auto size = static_cast<std::uint64_t>(range.end() - range.begin());
    if (size > std::numeric_limits<std::int64_t>::max() / width) {
      throw Error(ErrorKind::kOutOfMemory, std::to_string(size) + " elements fit in no memory");
    }
    return size;
  }

  // Every card gets all of each.
  void upload_arrays(std::size_t first_parameter) {
    for (std::uint32_t i = 0; i < static_cast<std::uint32_t>(task_.arguments_size()); ++i) {
      const v1::RawArgument& argument = task_.arguments(static_cast<int>(i));
      if (!argument.has_array()) continue;
      const std::uint64_t size = argument.array().size();
      for (Share& share : shares_) share.words[first_parameter + i] = share.allocate(size);
      for (std::uint64_t offset = 0; offset < size; offset += kWindowBytes) {
        const std::span<std::byte> part = channel_.window(std::min(kWindowBytes, size - offset));
        tell_worker(channel_, {Note::Kind::kNeed, i, offset, part.size()});
        for (const Share& share : shares_) {
          share.card.stream->upload(share.words[first_parameter + i] + offset, part.data(),
                                    part.size());
        }
        for (const Share& share : shares_) share.card.stream->synchronize();
      }
    }
  }

  void wait_for(const Share& share, std::int64_t elements) {
    share.card.stream->synchronize();
    v1::Span& span = *result_.mutable_work()->add_spans();
    span.set_device(share.card.gpu.position);
    span.set_elements(elements);
    span.set_start_seconds(std::chrono::duration<double>(share.started - arrival_).count());
    span.set_seconds(share.card.finished->seconds_since(*share.card.started));
  }

  void download(const Card& card, cuda::DeviceAddress from, std::uint64_t size,
                std::uint32_t output, std::uint64_t output_offset) const {
    for (std::uint64_t offset = 0; offset < size; offset += kWindowBytes) {
      const std::span<std::byte> part = channel_.window(std::min(kWindowBytes, size - offset));
      card.stream->download(part.data(), from + offset, part.size());
      card.stream->synchronize();
      tell_worker(channel_, {Note::Kind::kGive, output, output_offset + offset, part.size()});
    }
  }

  const v1::RawTask& task_;
  const Channel& channel_;
  v1::RawResult& result_;
  Clock::time_point arrival_ = Clock::now();
  std::vector<Share> shares_;
};

}  // namespace

void tell_worker(const Channel& channel, const Note& note) {
  channel.send(note);
  if (channel.receive().kind != Note::Kind::kGoOn) {
    throw Error(ErrorKind::kCancelled, "the worker has gone");
  }
}

v1::RawResult execute(const v1::RawTask& task, Cards& cards, const Channel& channel) {
  if (!task.has_launch() && !task.has_tabulate()) {
    throw Error(ErrorKind::kInvalidRequest, "a raw task neither launches nor tabulates");
  }
  cards.forget_kernels_if_many();
  v1::RawResult result;
  try {
    Execution execution(task, channel, result);
    const std::size_t used = task.has_launch() ? 1 : cards.size();
    for (std::size_t i = 0; i < used; ++i) execution.check_on(cards.at(i), cards);
    if (task.check_only()) return result;
    task.has_launch() ? execution.launch() : execution.tabulate();
  } catch (const CompileFailure& failure) {
    result.set_compile_log(failure.log.empty() ? "the compiler gave no reason"
                                               : failure.log.substr(0, kLongestLog));
  }
  return result;
}

}  // namespace pararuby::raw
