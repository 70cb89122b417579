#include <cstring>

#include "proto/dtypes.h"
#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/run/tile_queue.h"
#include "worker/cpu/run/tiling.h"
#include "worker/cpu/sinks/sinks.h"

namespace pararuby::cpu {
namespace {

using kernels::Status;

class Storer {
 public:
  explicit Storer(const Work& work)
      : work_(work),
        columns_(work.stage.store().outputs_size()),
        runner_(work, columns_ * work.group_size()),
        padding_(runner_.take(columns_ * work.group_size())) {}
  Storer(const Storer&) = delete;
  Storer& operator=(const Storer&) = delete;
  ~Storer() { runner_.finish_streaming(); }

  void store(IndexRange tile) {
    runner_.cover(tile, [this](IndexRange piece) {
      if (piece.size() < work_.group_size()) return store_short(piece);
      runner_.aim_at_job(piece.begin);
      return runner_.run(piece);
    });
  }

 private:
  Status store_short(IndexRange piece) {
    SmallVector<void*>& outputs = runner_.outputs();
    for (int i = 0; i < columns_; ++i) outputs[i] = padding_ + i * work_.group_size();
    runner_.call().bypass_cache = false;
    const Status status = runner_.run(piece);
    for (int i = 0; status == Status::kDone && i < columns_; ++i) {
      std::memcpy(work_.job.output(i, piece.begin), outputs[i],
                  piece.size() * traits_of(work_.stage.store().outputs(i)).bytes);
    }
    return status;
  }

  const Work& work_;
  int columns_;
  GroupRunner runner_;
  std::int64_t* padding_;  // one group for each output
};

template <class Queue>
void store_from(Queue queue, const Work& work) {
  work.on_threads([&] {
    Storer storer(work);
    queue.drain([&](IndexRange tile) { storer.store(tile); });
  });
}

}  // namespace

void write_store(ProgramWriter& writer) {
  writer.open_run();
  writer.write_output_pointers();
  writer.code().line("const bool bypass_cache = call.bypass_cache;");
  writer.open_group_loop();
  writer.write_stores(Role::kElement, "done");
  writer.code().close();
  writer.close_function();
}

void run_store(const Work& work) {
  if (PatchQueue::suits(work)) return store_from(PatchQueue(work), work);
  // The origin is the task's, so that vectors are aligned in the outputs.
  store_from(TileQueue(work, work.job.task().begin()), work);
}

}  // namespace pararuby::cpu
