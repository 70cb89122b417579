#include "ext/pararuby/graph/files.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/nodes/records.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "proto/dtypes.h"
#include "support/memory/records.h"
#include "support/npy/reader.h"
#include "support/npy/replacement.h"

namespace pararuby::graph {
namespace {

using frontend::ElementType;

constexpr std::size_t kBatchBytes = std::size_t{16} << 20;

class FileColumn final : public cluster::Origin {
 public:
  FileColumn(std::shared_ptr<const npy::Reader> file, std::size_t column)
      : file_(std::move(file)), column_(column) {}

  [[nodiscard]] v1::Dtype dtype() const { return file_->columns()[column_].dtype; }

  [[nodiscard]] Bytes read(std::size_t offset, std::size_t size,
                           const CallContext& caller) const override {
    const auto position = [&](std::size_t bytes) {
      return static_cast<std::int64_t>(bytes / traits_of(dtype()).bytes);
    };
    return file_->read(column_, position(offset), position(offset + size), caller);
  }

  [[nodiscard]] bool is_perishable() const override { return true; }

 private:
  std::shared_ptr<const npy::Reader> file_;
  std::size_t column_;
};

std::shared_ptr<cluster::Column> column_of(const std::shared_ptr<const npy::Reader>& file,
                                           std::size_t column) {
  const auto origin = std::make_shared<const FileColumn>(file, column);
  const std::size_t bytes = traits_of(origin->dtype()).bytes;
  const std::size_t size = file->header().size;
  const std::size_t step = file->chunk_size();
  cluster::Chunks chunks;
  for (std::size_t begin = 0; begin < size; begin += step) {
    chunks.push_back(std::make_shared<cluster::Chunk>(origin, begin * bytes,
                                                      std::min(step, size - begin) * bytes));
  }
  return std::make_shared<cluster::Column>(origin->dtype(), std::move(chunks));
}

// ElementType and npy::Field are both trees of dtypes.
template <class To, class From>
To same_tree(const From& from) {
  To to{from.dtype};
  for (const From& member : from.members) to.members.push_back(same_tree<To>(member));
  return to;
}

std::int64_t batch_size(const Node& node) {
  return static_cast<std::int64_t>(std::bit_ceil(kBatchBytes / record_bytes(node.dtypes())));
}

}  // namespace

NodePtr load_npy(const std::string& path, const CallContext& caller) {
  caller.before_waiting();
  const auto file = std::make_shared<const npy::Reader>(path);
  cluster::Columns columns;
  for (std::size_t column = 0; column < file->columns().size(); ++column) {
    columns.push_back(column_of(file, column));
  }
  return from_columns(same_tree<ElementType>(file->header().element), file->header().shape,
                      std::move(columns));
}

void compute_in_memory(const NodePtr& node, const cluster::Job& job) {
  compute(node, job);
  const std::shared_ptr<const Stored> stored = node->stored();
  if (!stored->columns.front()->has_origin()) return;
  node->store({run_pass(node, {0, node->size()}, &Fusion::store, job).columns});
}

void save_npy(const NodePtr& node, const Shape& shape, const std::string& path,
              const cluster::Job& job) {
  job.caller.before_waiting();
  npy::Replacement file(path);
  const std::string header = npy::write_header(same_tree<npy::Field>(node->type()), shape);
  file.append(std::as_bytes(std::span(header)));

  const std::int64_t batch = batch_size(*node);
  for (std::int64_t begin = 0; begin < node->size(); begin += batch) {
    job.caller.throw_if_stopped();
    const std::int64_t count = std::min(batch, node->size() - begin);
    file.append(records_of(read(node, {begin, begin + count}, job), count).span());
  }
  file.commit(job.caller);
}

NodePtr load_npy(const cluster::FilePlace& place, const cluster::Job& job) {
  cluster::LoadedFile file = cluster::load_from_workers(place, job);
  return from_columns(same_tree<ElementType>(file.header.element), file.header.shape,
                      std::move(file.columns));
}

void save_npy(const NodePtr& node, const Shape& shape, const cluster::FilePlace& place,
              const cluster::Job& job) {
  cluster::FileWriter file(place, npy::write_header(same_tree<npy::Field>(node->type()), shape),
                           job);
  if (node->size() == 0) return file.append({});
  const std::int64_t batch = batch_size(*node);
  for (std::int64_t begin = 0; begin < node->size(); begin += batch) {
    const IndexRange indices{begin, std::min(begin + batch, node->size())};
    file.append(run_pass(node, indices, &Fusion::store, job).columns);
  }
}

}  // namespace pararuby::graph
