#include "worker/cuda/streamed_product.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "worker/cuda/product_tiling.h"
#include "worker/execute/device.h"

namespace pararuby::cuda {
namespace {

// Some rows and columns of a matrix as it is stored. On the card they have no gaps.
struct Rectangle {
  IndexRange rows;
  IndexRange columns;

  [[nodiscard]] std::size_t entries() const { return rows.size() * columns.size(); }
  [[nodiscard]] bool begins_as(const Rectangle& other) const {
    return rows.begin == other.rows.begin && columns.begin == other.columns.begin;
  }

  // Cuts a slice of the packed entries at the ends of rows. `visit` gets each part, and the row
  // and column of the matrix at which that begins.
  template <class Visit>
  void each_run(std::size_t offset, std::span<std::byte> slice, std::size_t entry_bytes,
                const Visit& visit) const {
    const auto first = static_cast<std::int64_t>(offset / entry_bytes);
    std::int64_t row = rows.begin + first / columns.size();
    std::int64_t column = columns.begin + first % columns.size();
    for (; !slice.empty(); ++row, column = columns.begin) {
      const std::size_t size = std::min(slice.size(), (columns.end - column) * entry_bytes);
      visit(slice.first(size), row, column);
      slice = slice.subspan(size);
    }
  }
};

// Written in vectors, since the worker is not compiled to find them.
template <class Number>
void add_scaled(std::span<const std::byte> product, double beta, const std::byte* c,
                std::byte* output) {
  using Vector [[gnu::vector_size(16)]] = Number;
  const auto scale = static_cast<Number>(beta);
  std::size_t at = 0;
  const auto add_all = [&](auto sum, auto addend) {
    for (; product.size() - at >= sizeof sum; at += sizeof sum) {
      std::memcpy(&sum, product.data() + at, sizeof sum);
      std::memcpy(&addend, c + at, sizeof sum);
      sum += scale * addend;
      std::memcpy(output + at, &sum, sizeof sum);
    }
  };
  add_all(Vector{}, Vector{});
  add_all(Number{}, Number{});
}

// One matrix's places on the card. A new tile takes the place that the last step did not use.
class Slots {
 public:
  Slots(DeviceAddress first, Tiling::Room room) : first_(first), room_(room) {}

  // Returns whether it is new.
  bool turn_to(Rectangle tile) {
    if (tile_ && tile_->begins_as(tile)) return false;
    tile_ = tile;
    slot_ = (slot_ + 1) % room_.tiles;
    return true;
  }

  [[nodiscard]] BlasProduct::Matrix matrix() const {
    return {first_ + slot_ * room_.tile_bytes, tile_->columns.size()};
  }

 private:
  DeviceAddress first_;
  Tiling::Room room_;
  std::optional<Rectangle> tile_;
  std::size_t slot_ = 0;
};

// While the card makes one step, the host takes down what the last one finished and then sends up
// what the next one needs.
class TileStream {
 public:
  TileStream(Pipeline& pipeline, const HostMatrices& matrices, const Tiling& tiling,
             DeviceAddress room, execute::Job& job)
      : pipeline_(pipeline),
        matrices_(matrices),
        whole_(matrices.product),
        tiling_(tiling),
        job_(job),
        a_(room, tiling.a),
        b_(room + tiling.a.bytes(), tiling.b),
        output_(room + tiling.a.bytes() + tiling.b.bytes(), tiling.output) {}

  void run() {
    each_part(whole_.columns, tiling_.columns, [&](IndexRange columns) {
      each_part(whole_.rows, tiling_.rows, [&](IndexRange rows) {
        each_part(whole_.depth, tiling_.depth,
                  [&](IndexRange depth) { step(rows, columns, depth); });
      });
    });
    pipeline_.finish();
    receive_finished();
  }

 private:
  struct Finished {
    Rectangle tile;
    DeviceAddress address;
  };

  template <class Visit>
  static void each_part(std::int64_t whole, std::int64_t side, const Visit& visit) {
    for (std::int64_t at = 0; at < whole; at += side) visit({at, std::min(at + side, whole)});
  }

  void step(IndexRange rows, IndexRange columns, IndexRange depth) {
    job_.throw_if_cancelled();
    send(a_, matrices_.a, whole_.transpose_a ? Rectangle{depth, rows} : Rectangle{rows, depth});
    send(b_, matrices_.b,
         whole_.transpose_b ? Rectangle{columns, depth} : Rectangle{depth, columns});
    linalg::Product part = whole_;
    part.rows = rows.size();
    part.columns = columns.size();
    part.depth = depth.size();
    part.beta = output_.turn_to({rows, columns}) ? 0 : 1;
    pipeline_.multiply(blas_product_of(part, a_.matrix(), b_.matrix(), output_.matrix()));
    receive_finished();
    if (depth.end == whole_.depth) finished_ = {{rows, columns}, output_.matrix().address};
  }

  void send(Slots& slots, HostMatrices::Matrix<const std::byte> from, Rectangle tile) {
    if (!slots.turn_to(tile)) return;
    const std::size_t entry = whole_.entry_bytes();
    in_batches(tile, [&](std::size_t begin, std::size_t size) {
      pipeline_.upload(
          slots.matrix().address + begin, size,
          [&](std::size_t offset, std::span<std::byte> slice) {
            tile.each_run(begin + offset, slice, entry, [&](auto run, auto row, auto column) {
              std::memcpy(run.data(), from.entries + (row * from.stride + column) * entry,
                          run.size());
            });
          });
    });
  }

  void receive_finished() {
    if (!finished_) return;
    const Finished finished = *std::exchange(finished_, std::nullopt);
    in_batches(finished.tile, [&](std::size_t begin, std::size_t size) {
      const auto store = [matrices = &matrices_, tile = finished.tile, begin](
                             std::size_t offset, std::span<std::byte> slice) {
        tile.each_run(begin + offset, slice, matrices->product.entry_bytes(),
                      [&](auto run, auto row, auto column) { write(*matrices, run, row, column); });
      };
      pipeline_.download(finished.address + begin, size, store);
    });
    pipeline_.finish_downloads();  // which frees the tile's slot
    if (job_.stage().has_gemm()) {
      job_.note_progress(static_cast<std::int64_t>(finished.tile.entries()));
    }
  }

  static void write(const HostMatrices& matrices, std::span<const std::byte> run, std::int64_t row,
                    std::int64_t column) {
    const std::size_t entry = matrices.product.entry_bytes();
    const auto place = [&](auto matrix) {
      return matrix.entries + (row * matrix.stride + column) * entry;
    };
    const double beta = matrices.product.beta;
    if (beta == 0) {
      std::memcpy(place(matrices.output), run.data(), run.size());
    } else if (entry == sizeof(float)) {
      add_scaled<float>(run, beta, place(matrices.c), place(matrices.output));
    } else {
      add_scaled<double>(run, beta, place(matrices.c), place(matrices.output));
    }
  }

  // A tile can be gigabytes, and a cancellation should not wait for them.
  template <class Move>
  void in_batches(Rectangle tile, const Move& move) {
    const std::size_t bytes = tile.entries() * whole_.entry_bytes();
    for (std::size_t begin = 0; begin < bytes; begin += Pipeline::kStagingBytes) {
      job_.throw_if_cancelled();
      const std::size_t size = std::min(Pipeline::kStagingBytes, bytes - begin);
      move(begin, size);
      count_moved(job_.caller(), size);
    }
  }

  Pipeline& pipeline_;
  const HostMatrices& matrices_;
  const linalg::Product& whole_;
  const Tiling& tiling_;
  execute::Job& job_;
  Slots a_;
  Slots b_;
  Slots output_;
  std::optional<Finished> finished_;
};

// Other tasks and programs may have some of the card, and smaller tiles will do then.
std::pair<Tiling, std::shared_ptr<const CardBytes>> find_room(Card& card,
                                                              const linalg::Product& product,
                                                              const execute::Job& job) {
  const std::size_t gpu_memory = job.task().gpu_memory();
  for (std::size_t room = limit_within(card.budget(), gpu_memory);;) {
    const Tiling tiling = choose_tiling(product, room);
    try {
      return {tiling, card.allocate(tiling.bytes(), gpu_memory, job.caller())};
    } catch (const DeviceFull&) {
      if (tiling.bytes() > room) throw;
      room = tiling.bytes() / 2;
    }
  }
}

}  // namespace

void stream_product(Card& card, const HostMatrices& matrices, execute::Job& job) {
  Card::Loan pipeline(card);
  pipeline->limit_copy_threads(job.task().threads());
  const auto [tiling, room] = find_room(card, matrices.product, job);
  pipeline->hold(room);
  TileStream(*pipeline, matrices, tiling, room->address(), job).run();
}

// A row-major matrix is its own transpose to BLAS, and the transpose of A * B is B' * A'.
BlasProduct blas_product_of(const linalg::Product& product, BlasProduct::Matrix a,
                            BlasProduct::Matrix b, BlasProduct::Matrix output) {
  a.transposed = product.transpose_a;
  b.transposed = product.transpose_b;
  return {.entry_bytes = product.entry_bytes(),
          .rows = product.columns,
          .columns = product.rows,
          .depth = product.depth,
          .alpha = product.alpha,
          .beta = product.beta,
          .a = b,
          .b = a,
          .c = output};
}

}  // namespace pararuby::cuda
