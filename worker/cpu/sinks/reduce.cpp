#include <algorithm>
#include <utility>

#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/run/tile_queue.h"
#include "worker/cpu/sinks/sinks.h"
#include "worker/cpu/sinks/tree.h"

namespace pararuby::cpu {
namespace {

using execute::NodeStack;
using kernels::Status;

void write_lanewise_reduction(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  const int columns = writer.columns();
  writer.open_run();
  for (int column = 0; column < columns; ++column) code.line("Integers total", column, "#{};");
  writer.open_group_loop();
  code.open("if (done > 0)");
  for (int column = 0; column < columns; ++column) {
    code.line("const Integers argument", column, "# = total", column, "#, argument",
              columns + column, "# = result", column, "#;");
  }
  writer.write_body(Role::kCombine, "combine");
  code.close();
  for (int column = 0; column < columns; ++column)
    code.line("total", column, "# = result", column, "#;");
  code.close();
  for (int column = 0; column < columns; ++column) {
    code.line("store(call.levels + ", column * writer.group_size(), " + @, total", column, "#);");
  }
  writer.close_function();
}

class Reducer {
 public:
  explicit Reducer(const Work& work)
      : work_(work),
        group_size_(work.group_size()),
        columns_(work.stage.element().results_size()),
        level_words_(level_words(work, std::min(work.indices.size(), kLargestTile))),
        runner_(work, level_words_ + node_words()) {
    runner_.call().levels = runner_.take(level_words_);
    node_ = runner_.take(node_words());
  }

  void reduce(IndexRange tile) {
    NodeStack nodes = work_.job.new_node_stack();
    while (!tile.empty()) {
      std::int64_t size = largest_node(tile, kLargestTile);
      if (size < work_.executable.layout.smallest_tree()) size = std::min(size, group_size_);
      if (size < group_size_) size = std::min(tile.size(), group_size_ - tile.begin % group_size_);
      if (!reduce_piece({tile.begin, tile.begin + size}, nodes)) break;
      tile.begin += size;
    }
    work_.job.add_nodes(std::move(nodes), runner_.combiner());
  }

 private:
  [[nodiscard]] std::int64_t node_words() const {
    return std::int64_t{columns_} * (level_of(group_size_) + 1);
  }

  // These return false if there is no point in going on to higher indices.
  bool reduce_piece(IndexRange piece, NodeStack& nodes) {
    const Status status = runner_.run(piece);
    if (status != Status::kFaulted) return status == Status::kDone && push_nodes(piece, nodes);
    if (piece.size() == 1) {
      runner_.report_fault(piece.begin);
      return false;
    }
    // A kernel does no combining for a single group. The node stack does, in the tree's order.
    const std::int64_t step = piece.size() > group_size_ ? group_size_ : 1;
    for (; !piece.empty(); piece.begin += step) {
      if (!reduce_piece({piece.begin, piece.begin + step}, nodes)) return false;
    }
    return true;
  }

  // The kernel has left one node in each lane. If the order is free they are not truly those nodes,
  // but they merge into the right one for the whole piece.
  bool push_nodes(IndexRange piece, NodeStack& nodes) {
    const unsigned level = piece.size() > group_size_ ? level_of(piece.size() / group_size_) : 0;
    const std::int64_t* words = runner_.call().levels;
    if (!work_.stage.reduce().any_order()) words += level * group_size_ * columns_;
    runner_.call().first = piece.begin;
    if (piece.size() >= group_size_ && combine_lanes(words)) {
      return nodes.push(piece.begin, level_of(piece.size()), node_, runner_.combiner());
    }
    for (std::int64_t lane = 0; lane < std::min(piece.size(), group_size_); ++lane) {
      for (int column = 0; column < columns_; ++column)
        node_[column] = words[column * group_size_ + lane];
      if (!nodes.push(piece.begin + (lane << level), level, node_, runner_.combiner()))
        return false;
    }
    return true;
  }

  // Leaves in `node_` what the node stack would make of a whole group's nodes, only sooner. After a
  // fault it returns false, and the stack can then say where that was.
  bool combine_lanes(const std::int64_t* words) {
    std::int64_t* top = node_;
    for (std::int64_t lane = 0; lane < group_size_; ++lane) {
      for (int column = 0; column < columns_; ++column) *top++ = words[column * group_size_ + lane];
      for (std::int64_t lefts = lane; lefts % 2 == 1; lefts /= 2) {
        top -= columns_;
        if (work_.executable.combine(runner_.call(), top - columns_) != Status::kDone) return false;
      }
    }
    return true;
  }

  const Work& work_;
  std::int64_t group_size_;
  int columns_;
  std::int64_t level_words_;
  GroupRunner runner_;
  std::int64_t* node_;  // a value for each level of a group
};

}  // namespace

void write_reduce(ProgramWriter& writer) {
  if (writer.stage().reduce().any_order()) {
    write_lanewise_reduction(writer);
  } else {
    write_sweep_up(writer, false);
  }
  writer.write_single(Role::kCombine);
}

void run_reduce(const Work& work) {
  TileQueue queue(work, 0);  // nodes are aligned in the array
  work.on_threads([&] {
    Reducer reducer(work);
    queue.drain([&](IndexRange tile) { reducer.reduce(tile); });
  });
}

void merge_earlier_nodes(const Work& work) {
  const GroupRunner runner(work);
  NodeStack nodes = work.job.new_node_stack();
  for (const v1::TreeNode& node : work.job.task().earlier_nodes()) {
    if (!nodes.push(node.begin(), node.level(), node.value().data(), runner.combiner())) break;
  }
  work.job.add_nodes(std::move(nodes), runner.combiner());
}

}  // namespace pararuby::cpu
