#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "worker/cuda/memory/card.h"
#include "worker/execute/job.h"

namespace pararuby::cuda {

// A job's columns on one GPU, for one range. What is there already is used where it lies. The
// rest of the inputs go up as they are needed, and then stay for later tasks.
class Columns {
 public:
  // The entries first...end of a window, which may be none.
  struct Window {
    DeviceAddress address = 0;  // where entry 0 would be, which may wrap around
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  // With an empty range there are only the tables. Only a store and a scan have outputs here.
  Columns(const Device& device, std::shared_ptr<Card> card, Pipeline& pipeline, execute::Job& job,
          IndexRange indices, bool with_outputs = true);

  // Where an input's or output's entry for index 0 would be, which may wrap around.
  [[nodiscard]] DeviceAddress input(int column) const { return inputs_[column]; }
  [[nodiscard]] DeviceAddress output(int column) const;
  [[nodiscard]] DeviceAddress table(int number) const { return tables_[number]; }
  [[nodiscard]] const Window& window(int number) const { return windows_[number]; }

  // Whether elements still have to cross the bus, in either direction.
  [[nodiscard]] bool stream() const;
  // Queues all that the elements below `end` read.
  void send_inputs(std::int64_t end);
  // Queues these elements' outputs, if the host wants them.
  void receive_outputs(IndexRange elements);
  // Queues a copy of a select's entries for a batch. Later kernels may write to `columns` again.
  void keep_selected(IndexRange batch, const std::vector<std::shared_ptr<const CardBytes>>& columns,
                     std::int64_t count);

  // Adds what is new on the GPU to the job and its chunks, once the whole range is done.
  void keep();

  // Memory that lasts until the GPU is done with it.
  std::shared_ptr<const CardBytes> allocate(std::size_t size);

 private:
  // What the range reads of one chunk, without a gap.
  struct Source {
    std::shared_ptr<store::Chunk> chunk;
    store::Piece piece;  // with no bytes until it is placed
    bool is_new = false;
  };

  // Bytes of a new source that come from the host.
  struct Upload {
    std::size_t source = 0;
    std::size_t begin = 0;  // in the chunk
    Bytes unsent;
  };

  struct Selected {
    IndexRange batch;
    store::Chunks columns;
  };

  void want(const std::shared_ptr<store::Chunk>& chunk, store::Range range);
  void place_sources();
  void assemble(std::size_t source);
  [[nodiscard]] std::size_t source_of(const store::Chunk& chunk, store::Range range) const;
  // Where the chunk's first byte would be.
  [[nodiscard]] DeviceAddress origin_of(const store::Chunk& chunk, store::Range range) const;
  // Queues the source that has this range, as far as its end.
  void send(const store::Chunk& chunk, store::Range range);
  void download(store::Chunk& chunk, const store::Piece& piece, store::Range range);
  void sort_outputs();

  const Device& device_;
  std::shared_ptr<Card> card_;
  Pipeline& pipeline_;
  execute::Job& job_;
  IndexRange indices_;
  bool host_wants_outputs_;
  bool is_sorted_ = true;  // as far as the task asks
  std::vector<Source> sources_;
  std::vector<Upload> uploads_;
  std::vector<execute::Window::Entries> window_entries_;
  std::vector<DeviceAddress> inputs_;
  std::vector<DeviceAddress> tables_;
  std::vector<Window> windows_;
  std::vector<store::Piece> outputs_;
  std::vector<Selected> selected_;
};

}  // namespace pararuby::cuda
