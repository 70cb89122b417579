#include "worker/cuda/run/batch_runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "proto/dtypes.h"
#include "worker/cuda/run/band.h"

namespace pararuby::cuda {
namespace {

using kernels::kUntouched;

constexpr std::size_t kCallWords = sizeof(kernels::Call) / sizeof(std::int64_t);
constexpr std::size_t kReportWords = sizeof(kernels::Report) / sizeof(std::int64_t);

// While data streams, each launch takes 2^this elements: one staging buffer of the widest dtype.
constexpr int kSlabLevel = std::countr_zero(Pipeline::kStagingBytes / sizeof(std::int64_t));

}  // namespace

BatchRunner::BatchRunner(const Executable& executable, execute::Job& job, IndexRange indices,
                         bool with_outputs, std::size_t finding_words)
    : executable_(executable),
      job_(job),
      indices_(indices),
      downloaded_(kReportWords + finding_words),
      pipeline_(*executable.card),
      mirror_(job, pipeline_->horizon()),
      columns_(*executable.device, executable.card, *pipeline_, job, indices, with_outputs),
      parameter_(kCallWords + executable.layout.words) {
  const v1::Stage& stage = job.stage();
  for (int i = 0; i < stage.inputs_size(); ++i) {
    *words_from(i) = static_cast<std::int64_t>(columns_.input(i));
  }
  for (int i = 0; with_outputs && i < outputs_of(stage).size(); ++i) {
    set_output(i, columns_.output(i));
  }
  for (int i = 0; i < stage.tables_size(); ++i) {
    std::int64_t* words = words_from(layout().first_table + TileLayout::kTableWords * i);
    words[0] = static_cast<std::int64_t>(columns_.table(i));
    words[1] =
        static_cast<std::int64_t>(job.table_chunks()[i]->size() / traits_of(stage.tables(i)).bytes);
  }
  std::ranges::copy(job.task().parameters(), words_from(layout().first_parameter));
  std::int64_t* reciprocal = words_from(layout().first_reciprocal);
  for (const std::int64_t parameter : layout().divisors) {
    *reciprocal++ =
        kernels::divide_unsigned(-1, job.task().parameters(static_cast<int>(parameter)));
  }

  call_.report = columns_.allocate(std::span(downloaded_).size_bytes())->address();
  call_.horizon = pipeline_->horizon_address();
}

// Runs stay aligned in outputs that begin with the range.
IndexRange BatchRunner::batch_from(std::int64_t begin, int level) const {
  const std::int64_t size = std::int64_t{1} << level;
  return {begin, begin + std::min(size - (begin - indices_.begin) % size, indices_.end - begin)};
}

// A kernel's parameter.

std::int64_t* BatchRunner::words_from(int first) { return parameter_.data() + kCallWords + first; }

void BatchRunner::set_output(int column, DeviceAddress address) {
  *words_from(layout().first_output + column) = static_cast<std::int64_t>(address);
}

// A window ends with what has been sent, since the memory beyond may have been another client's.
void BatchRunner::set_windows(std::int64_t end) {
  for (int i = 0; i < job_.stage().windows_size(); ++i) {
    const Columns::Window& window = columns_.window(i);
    const IndexRange sent = job_.windows()[i].reach_of({indices_.begin, end});
    const std::size_t entry = traits_of(job_.stage().windows(i)).bytes;
    std::int64_t* words = words_from(layout().first_window + TileLayout::kWindowWords * i);
    words[0] = static_cast<std::int64_t>(window.address + window.first * entry);
    words[1] = window.first;
    words[2] = sent.empty() ? 0 : std::clamp(sent.end, window.first, window.end) - window.first;
  }
}

void BatchRunner::set_bands() {
  static_assert(sizeof(kernels::Band) == TileLayout::kBandWords * sizeof(std::int64_t));
  int word = layout().first_band;
  for (const std::int64_t first : layout().bands) {
    const std::int64_t* given = job_.task().parameters().data() + first;
    const kernels::Band band = band_for({call_.begin, call_.end}, given[0], given[1], given[2]);
    std::memcpy(words_from(word), &band, sizeof band);
    word += TileLayout::kBandWords;
  }
}

bool BatchRunner::are_aligned(int first_word, const Dtypes& dtypes) const {
  for (int i = 0; i < dtypes.size(); ++i) {
    const std::size_t entry = entry_size(dtypes[i]);
    const auto column = static_cast<DeviceAddress>(parameter_[kCallWords + first_word + i]);
    if ((column + call_.origin * entry) % (layout().run * entry) != 0) return false;
  }
  return true;
}

// Launching.

void BatchRunner::begin_batch(IndexRange batch, std::int64_t rank) {
  call_.begin = batch.begin;
  call_.end = batch.end;
  call_.rank = rank;
  pipeline_->fill(call_.report, 0xff, sizeof(kernels::Report));
}

bool BatchRunner::launch_elements(int kernel, std::int64_t origin, int block_level) {
  const std::int64_t blocks = nodes_over({0, call_.end - origin}, block_level);
  const std::int64_t step =
      columns_.stream() ? std::int64_t{1} << (kSlabLevel - block_level) : blocks;
  call_.origin = origin;
  call_.aligned_inputs = are_aligned(0, job_.stage().inputs()) ? 1 : 0;
  call_.aligned_outputs = are_aligned(layout().first_output, job_.stage().scan().outputs()) ? 1 : 0;
  set_bands();

  IndexRange slab{0, call_.begin};
  for (call_.first_block = 0; call_.first_block < blocks; call_.first_block += step) {
    if (!job_.wants(call_.begin)) return false;
    const std::int64_t last = std::min(call_.first_block + step, blocks);
    slab = {slab.end, last == blocks ? call_.end : origin + (last << block_level)};
    columns_.send_inputs(slab.end);
    set_windows(slab.end);
    launch(kernel, last - call_.first_block);
    columns_.receive_outputs(slab);
  }
  return true;
}

void BatchRunner::launch(int kernel, std::int64_t blocks) {
  std::memcpy(parameter_.data(), &call_, sizeof call_);
  executable_.card->trimming([&] {
    pipeline_->launch(*executable_.library->kernels[kernel], static_cast<std::uint32_t>(blocks),
                      parameter_.data());
  });
}

bool BatchRunner::end_batch() {
  pipeline_->download(std::as_writable_bytes(std::span(downloaded_)), call_.report);
  pipeline_->finish();
  std::memcpy(&report_, downloaded_.data(), sizeof report_);
  findings_.assign(downloaded_.begin() + kReportWords, downloaded_.end());
  return report_.stopped == kUntouched;
}

// Faults.

std::optional<std::int64_t> BatchRunner::fault_index() const {
  if (report_.position == kUntouched) return std::nullopt;
  return call_.begin + static_cast<std::int64_t>(report_.position >> 32);
}

void BatchRunner::add_fault(std::int64_t index) {
  const auto low_half = [](kernels::Atomic word) { return static_cast<std::uint32_t>(word); };
  const kernels::Atomic detail = report_.detail_high << 32 | low_half(report_.detail_low);
  job_.add_fault(index, low_half(report_.position), static_cast<std::int64_t>(detail));
}

bool BatchRunner::check_soundness() {
  const std::optional<std::int64_t> fault = fault_index();
  if (fault) add_fault(*fault);
  return !fault;
}

// Memory.

DeviceAddress BatchRunner::workspace(std::size_t size) {
  if (size > workspace_size_) {
    workspace_ = columns_.allocate(size)->address();
    workspace_size_ = size;
  }
  return workspace_;
}

void BatchRunner::clear_posts(IndexRange indices, int columns) {
  const std::size_t size =
      kernels::posts_below(indices.begin, indices.end, layout().tile_level(), kernels::kLevels) *
      columns * kernels::kPostedWordsPerColumn * sizeof(kernels::Atomic);
  call_.posts = workspace(size);
  pipeline_->fill(call_.posts, 0xff, size);
}

}  // namespace pararuby::cuda
