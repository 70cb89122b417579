#include "worker/cuda/columns.h"

#include <algorithm>
#include <utility>

#include "proto/dtypes.h"

namespace pararuby::cuda {
namespace {

// Where its chunk's first byte would be. Only this device's own pieces come here.
DeviceAddress origin_of(const store::Piece& piece) {
  return static_cast<const CardBytes&>(*piece.bytes).address() - piece.begin;
}

}  // namespace

Columns::Columns(const Device& device, std::shared_ptr<Card> card, Pipeline& pipeline,
                 schedule::Job& job, schedule::Stretch stretch)
    : device_(device), card_(std::move(card)), pipeline_(pipeline), job_(job) {
  const v1::Stage& stage = job.stage();
  for (const auto& chunk : job.table_chunks()) {
    tables_.push_back(place(chunk, 0, chunk->size()).address);
  }
  for (Upload& upload : uploads_) send(upload, upload.piece.end);

  const auto first = static_cast<std::uint64_t>(stretch.begin);
  for (int i = 0; i < stage.inputs_size(); ++i) {
    const std::size_t begin = job.input_offset(i, stretch.begin);
    Input& input =
        inputs_.emplace_back(place(job.input_chunks()[i], begin, job.input_offset(i, stretch.end)));
    input.address += begin - first * traits_of(stage.inputs(i)).bytes;
  }
  for (int i = 0; i < stage.store().outputs_size(); ++i) {
    const std::size_t begin = job.output_offset(i, stretch.begin);
    const std::size_t end = job.output_offset(i, stretch.end);
    const std::shared_ptr<const CardBytes> bytes = allocate(end - begin);
    outputs_.push_back({bytes->address() - first * traits_of(stage.store().outputs(i)).bytes,
                        {&device, begin, end, bytes}});
  }
}

bool Columns::stream() const {
  const auto is_unfinished = [](const Upload& upload) { return upload.sent < upload.piece.end; };
  return !job_.outputs().empty() || std::any_of(uploads_.begin(), uploads_.end(), is_unfinished);
}

void Columns::send_inputs(std::int64_t end) {
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    if (inputs_[i].upload >= 0) send(uploads_[inputs_[i].upload], job_.input_offset(i, end));
  }
}

void Columns::receive_outputs(schedule::Stretch elements) {
  for (int i = 0; i < std::ssize(job_.outputs()); ++i) {
    const std::size_t begin = job_.output_offset(i, elements.begin);
    const std::size_t size = job_.output_offset(i, elements.end) - begin;
    pipeline_.download(job_.outputs()[i].span().subspan(begin, size),
                       origin_of(outputs_[i].piece) + begin);
    count_moved(job_.caller(), size);
  }
}

void Columns::keep() {
  for (Upload& upload : uploads_) send(upload, upload.piece.end);
  pipeline_.finish();
  for (const Upload& upload : uploads_) upload.chunk->add_piece(upload.piece);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    job_.output_chunks()[i]->add_piece(outputs_[i].piece);
  }
}

std::shared_ptr<const CardBytes> Columns::allocate(std::size_t size) {
  auto bytes = std::make_shared<const CardBytes>(card_, size, job_.task().gpu_memory());
  pipeline_.hold(bytes);
  return bytes;
}

Columns::Input Columns::place(const std::shared_ptr<store::Chunk>& chunk, std::size_t begin,
                              std::size_t end) {
  if (begin == end) return {};
  if (const std::optional<store::Piece> piece = chunk->find_piece(device_, begin, end)) {
    pipeline_.hold(piece->bytes);
    return {origin_of(*piece)};
  }
  for (int i = 0; i < std::ssize(uploads_); ++i) {
    const store::Piece& piece = uploads_[i].piece;
    if (uploads_[i].chunk == chunk && piece.begin <= begin && end <= piece.end) {
      return {origin_of(piece), i};
    }
  }

  // Most of a chunk brings the rest with it, so that a[1..] and a[...-1] share one copy.
  if (end - begin > chunk->size() / 4 * 3) {
    begin = 0;
    end = chunk->size();
  }
  Bytes source = chunk->read(job_.caller());
  uploads_.push_back(
      {chunk, std::move(source), {&device_, begin, end, allocate(end - begin)}, begin});
  return {origin_of(uploads_.back().piece), static_cast<int>(uploads_.size() - 1)};
}

void Columns::send(Upload& upload, std::size_t end) {
  while (upload.sent < end) {
    job_.caller().throw_if_stopped();
    const std::size_t size = std::min(Pipeline::kStagingBytes, end - upload.sent);
    pipeline_.upload(origin_of(upload.piece) + upload.sent,
                     upload.source.span().subspan(upload.sent, size));
    upload.sent += size;
    count_moved(job_.caller(), size);
  }
}

}  // namespace pararuby::cuda
