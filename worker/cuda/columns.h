#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "worker/cuda/card.h"
#include "worker/schedule/job.h"

namespace pararuby::cuda {

// A job's columns on one GPU, for one stretch. What is there already is used where it lies. The
// rest of the inputs go up as they are needed, and then stay for later tasks.
class Columns {
 public:
  // With an empty stretch there are only the tables.
  Columns(const Device& device, std::shared_ptr<Card> card, Pipeline& pipeline, schedule::Job& job,
          schedule::Stretch stretch);

  // Where an input's or output's entry for index 0 would be, which may wrap around.
  [[nodiscard]] DeviceAddress input(int column) const { return inputs_[column].address; }
  [[nodiscard]] DeviceAddress output(int column) const { return outputs_[column].address; }
  [[nodiscard]] DeviceAddress table(int number) const { return tables_[number]; }

  // Whether elements still have to cross the bus, in either direction.
  [[nodiscard]] bool stream() const;
  // Queues the inputs of the elements below `end`.
  void send_inputs(std::int64_t end);
  // Queues these elements' outputs, if the host wants them.
  void receive_outputs(schedule::Stretch elements);

  // Adds what is new on the GPU to its chunks, once the whole stretch is done.
  void keep();

  // Memory that lasts until the GPU is done with it.
  std::shared_ptr<const CardBytes> allocate(std::size_t size);

 private:
  struct Upload {
    std::shared_ptr<store::Chunk> chunk;
    Bytes source;  // the whole chunk
    store::Piece piece;
    std::size_t sent = 0;  // up to here in the chunk
  };

  struct Input {
    DeviceAddress address = 0;
    int upload = -1;
  };

  struct Output {
    DeviceAddress address = 0;
    store::Piece piece;
  };

  // Gives where the chunk's first byte would be.
  Input place(const std::shared_ptr<store::Chunk>& chunk, std::size_t begin, std::size_t end);
  void send(Upload& upload, std::size_t end);

  const Device& device_;
  std::shared_ptr<Card> card_;
  Pipeline& pipeline_;
  schedule::Job& job_;
  std::vector<Upload> uploads_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<DeviceAddress> tables_;
};

}  // namespace pararuby::cuda
