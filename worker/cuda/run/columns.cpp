#include "worker/cuda/run/columns.h"

#include <algorithm>
#include <utility>

#include "ir/stage.h"
#include "proto/dtypes.h"
#include "worker/cuda/run/footprint.h"
#include "worker/cuda/run/sort.h"

namespace pararuby::cuda {
namespace {

using store::Range;

// Only this device's own pieces come to these two.
const CardBytes& bytes_of(const store::Piece& piece) {
  return static_cast<const CardBytes&>(*piece.bytes);
}

DeviceAddress chunk_origin(const store::Piece& piece) {
  return bytes_of(piece).address() - piece.begin;
}

}  // namespace

Columns::Columns(const Device& device, std::shared_ptr<Card> card, Pipeline& pipeline,
                 execute::Job& job, IndexRange indices, bool with_outputs)
    : device_(device),
      card_(std::move(card)),
      pipeline_(pipeline),
      job_(job),
      indices_(indices),
      host_wants_outputs_(job.task().will_fetch() || overflows(job, *card_)),
      inputs_(job.input_chunks().size()),
      windows_(job.windows().size()) {
  const v1::Stage& stage = job.stage();
  pipeline.limit_copy_threads(job.task().threads());
  for (const auto& table : job.table_chunks()) want(table, {0, table->size()});
  if (!indices.empty()) {
    for (int i = 0; i < stage.inputs_size(); ++i) {
      want(job.input_chunks()[i], job.input_range(i, indices));
    }
    for (const execute::Window& window : job.windows()) {
      const auto& entries = window_entries_.emplace_back(window.entries_for(indices, job.caller()));
      want(entries.chunk, {entries.begin, entries.end});
    }
  }
  place_sources();

  for (const auto& table : job.table_chunks()) {
    tables_.push_back(origin_of(*table, {0, table->size()}));
    send(*table, {0, table->size()});
  }
  if (indices.empty()) return;
  for (int i = 0; i < stage.inputs_size(); ++i) {
    const Range range = job.input_range(i, indices);
    inputs_[i] = origin_of(*job.input_chunks()[i], range) + range.begin -
                 indices.begin * entry_size(stage.inputs(i));
  }
  for (int i = 0; i < stage.windows_size(); ++i) {
    const auto& [chunk, begin, end, first] = window_entries_[i];
    const std::size_t entry = entry_size(stage.windows(i));
    windows_[i] = {origin_of(*chunk, {begin, end}) + begin - first * entry, first,
                   first + static_cast<std::int64_t>((end - begin) / entry)};
  }
  if (!with_outputs) return;
  for (int i = 0; i < std::ssize(job.output_chunks()); ++i) {
    const Range range = job.output_range(i, indices);
    outputs_.push_back({&device, range.begin, range.end, allocate(range.size())});
  }
}

DeviceAddress Columns::output(int column) const {
  if (outputs_.empty()) return 0;
  return bytes_of(outputs_[column]).address() -
         indices_.begin * entry_size(outputs_of(job_.stage())[column]);
}

std::shared_ptr<const CardBytes> Columns::allocate(std::size_t size) {
  auto bytes = card_->allocate(size, job_.task().gpu_memory(), job_.caller());
  pipeline_.hold(bytes);
  return bytes;
}

// Inputs.

// Ranges of one chunk that meet become one source, so that a[1..] and a[...-1] share a copy.
void Columns::want(const std::shared_ptr<store::Chunk>& chunk, Range range) {
  if (range.size() == 0) return;
  std::erase_if(sources_, [&](const Source& other) {
    const store::Piece& piece = other.piece;
    if (other.chunk != chunk || piece.end < range.begin || range.end < piece.begin) return false;
    range = {std::min(range.begin, piece.begin), std::max(range.end, piece.end)};
    return true;
  });
  sources_.push_back({chunk, {&device_, range.begin, range.end, nullptr}});
}

// All that is there is held first, so that making room for the rest does not evict it.
void Columns::place_sources() {
  for (Source& source : sources_) {
    const auto piece = source.chunk->find_piece(device_, {source.piece.begin, source.piece.end});
    source.is_new = !piece;
    if (!piece) continue;
    source.piece = *piece;
    pipeline_.hold(piece->bytes);
    bytes_of(*piece).note_use();
  }
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i].is_new) assemble(i);
  }
}

// What the card has in other pieces is copied there, and only the rest crosses the bus.
void Columns::assemble(std::size_t source) {
  store::Chunk& chunk = *sources_[source].chunk;
  store::Piece& whole = sources_[source].piece;
  const Range range{whole.begin, whole.end};
  whole.bytes = allocate(range.size());

  store::ByteSet copied;
  for (const store::Piece& piece : chunk.pieces_in(range)) {
    if (piece.device != &device_) continue;
    const Range shared{std::max(piece.begin, range.begin), std::min(piece.end, range.end)};
    pipeline_.hold(piece.bytes);
    for (const Range part : copied.gaps_in(shared)) {
      pipeline_.copy(chunk_origin(whole) + part.begin, chunk_origin(piece) + part.begin,
                     part.size());
    }
    copied.add(shared);
  }
  for (const Range gap : copied.gaps_in(range)) {
    uploads_.push_back({source, gap.begin, chunk.read(gap.begin, gap.size(), job_.caller())});
  }
}

std::size_t Columns::source_of(const store::Chunk& chunk, Range range) const {
  const auto found = std::find_if(sources_.begin(), sources_.end(), [&](const Source& source) {
    return source.chunk.get() == &chunk && source.piece.begin <= range.begin &&
           range.end <= source.piece.end;
  });
  return found - sources_.begin();
}

DeviceAddress Columns::origin_of(const store::Chunk& chunk, Range range) const {
  return range.size() == 0 ? 0 : chunk_origin(sources_[source_of(chunk, range)].piece);
}

bool Columns::stream() const {
  const auto is_unfinished = [](const Upload& upload) { return upload.unsent.size > 0; };
  return (host_wants_outputs_ && !outputs_.empty() && !job_.task().sort()) ||
         std::any_of(uploads_.begin(), uploads_.end(), is_unfinished);
}

void Columns::send_inputs(std::int64_t end) {
  if (uploads_.empty() || end <= indices_.begin) return;
  const IndexRange elements{indices_.begin, end};
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    send(*job_.input_chunks()[i], job_.input_range(i, elements));
  }
  for (int i = 0; i < std::ssize(window_entries_); ++i) {
    const execute::Window::Entries& entries = window_entries_[i];
    const IndexRange reach = job_.windows()[i].reach_of(elements);
    if (reach.empty()) continue;
    const std::size_t size = (reach.end - entries.first) * entry_size(job_.stage().windows(i));
    send(*entries.chunk, {entries.begin, entries.begin + size});
  }
}

void Columns::send(const store::Chunk& chunk, Range range) {
  const std::size_t source = source_of(chunk, range);
  for (Upload& upload : uploads_) {
    while (upload.source == source && upload.begin < range.end && upload.unsent.size > 0) {
      job_.caller().throw_if_stopped();
      const std::size_t size =
          std::min({Pipeline::kStagingBytes, range.end - upload.begin, upload.unsent.size});
      pipeline_.upload(chunk_origin(sources_[source].piece) + upload.begin,
                       upload.unsent.span().first(size));
      upload.begin += size;
      upload.unsent = upload.unsent.slice(size, upload.unsent.size - size);
      count_moved(job_.caller(), size);
    }
  }
}

// Outputs.

void Columns::receive_outputs(IndexRange elements) {
  if (!host_wants_outputs_ || job_.task().sort()) return;
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    download(*job_.output_chunks()[i], outputs_[i], job_.output_range(i, elements));
  }
}

void Columns::download(store::Chunk& chunk, const store::Piece& piece, Range range) {
  pipeline_.download(chunk.host_memory().span().subspan(range.begin, range.size()),
                     chunk_origin(piece) + range.begin);
  count_moved(job_.caller(), range.size());
}

void Columns::keep_selected(IndexRange batch,
                            const std::vector<std::shared_ptr<const CardBytes>>& columns,
                            std::int64_t count) {
  store::Chunks& kept = selected_.emplace_back(Selected{batch, {}}).columns;
  for (int i = 0; i < std::ssize(columns); ++i) {
    const std::size_t size = count * entry_size(job_.stage().select().outputs(i));
    const auto& chunk = kept.emplace_back(std::make_shared<store::Chunk>(size));
    if (size == 0) continue;
    const store::Piece piece{&device_, 0, size, allocate(size)};
    pipeline_.copy(chunk_origin(piece), columns[i]->address(), size);
    pipeline_.hold(chunk);
    if (host_wants_outputs_) download(*chunk, piece, {0, size});
    chunk->add_piece(piece);
  }
}

void Columns::sort_outputs() {
  std::vector<DeviceAddress> addresses;
  addresses.reserve(outputs_.size());
  for (const store::Piece& piece : outputs_) addresses.push_back(bytes_of(piece).address());
  is_sorted_ = sort_on_card(pipeline_, outputs_of(job_.stage()), addresses, indices_.size(),
                            [this](std::size_t size) { return allocate(size)->address(); });
  if (!is_sorted_) {
    card_->note_lack_of_sort();
    host_wants_outputs_ = true;
  }
  for (int i = 0; host_wants_outputs_ && i < std::ssize(outputs_); ++i) {
    download(*job_.output_chunks()[i], outputs_[i], job_.output_range(i, indices_));
  }
}

void Columns::keep() {
  for (const Source& source : sources_) send(*source.chunk, {source.piece.begin, source.piece.end});
  if (job_.task().sort() && !outputs_.empty()) sort_outputs();
  pipeline_.finish();

  for (const Source& source : sources_) {
    if (source.is_new) source.chunk->add_piece(source.piece);
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    store::Chunk& chunk = *job_.output_chunks()[i];
    if (host_wants_outputs_) chunk.mark_on_host({outputs_[i].begin, outputs_[i].end});
    if (is_sorted_) chunk.add_piece(outputs_[i]);
  }
  for (auto& [batch, columns] : selected_) {
    for (const auto& chunk : columns) {
      if (host_wants_outputs_) chunk->mark_on_host({0, chunk->size()});
    }
    job_.add_selected(batch, std::move(columns));
  }
}

}  // namespace pararuby::cuda
