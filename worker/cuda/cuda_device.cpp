#include "worker/cuda/cuda_device.h"

#include <mutex>
#include <utility>

#include "ir/stage.h"
#include "worker/cuda/cuda_kernel.h"
#include "worker/cuda/driver/health.h"
#include "worker/cuda/emit/pipeline.h"
#include "worker/cuda/emit/program.h"
#include "worker/cuda/matrix_kernel.h"
#include "worker/cuda/run/footprint.h"
#include "worker/execute/sort_outputs.h"

namespace pararuby::cuda {

CudaDevice::CudaDevice(int ordinal, const DeviceProperties& properties, std::size_t budget,
                       unsigned peers, std::filesystem::path cache_folder)
    : ordinal_(ordinal),
      budget_(budget == 0 ? properties.memory / 10 * 9 : budget),
      peers_(peers),
      builder_(properties.architecture, std::move(cache_folder)) {
  description_.set_kind(v1::DEVICE_KIND_GPU);
  description_.set_name(properties.name);
  description_.set_memory(properties.memory);
  description_.set_threads(properties.multiprocessors * properties.threads_per_multiprocessor);
}

std::string CudaDevice::explain(const v1::Stage& stage, bool as_ir) const {
  if (has_matrices(stage)) return "// cuBLAS makes the matrix products.\n";
  return as_ir ? listing_of(stage) : generate_program(stage).source.main.text;
}

bool CudaDevice::has_room_for(const execute::Job& job) const {
  return has_matrices(job.stage()) ||
         can_stream(limit_within(budget_, job.task().gpu_memory()), job);
}

void CudaDevice::throw_if_retired() const {
  if (const auto reason = why_retired()) throw Error(ErrorKind::kDevice, *reason);
}

std::int64_t CudaDevice::next_cut(const execute::Job& job, IndexRange indices) const {
  if (has_matrices(job.stage())) return indices.end;
  return cuda::next_cut(*this, limit_within(budget_, job.task().gpu_memory()), job, indices);
}

// Columns sorts them before it lets them go, so that no unsorted piece can be evicted. If the card
// cannot, it leaves them on the host alone.
void CudaDevice::sort(execute::Job& job, IndexRange indices, unsigned threads) {
  if (open()->lacks_sort()) execute::sort_outputs(job, indices, ThreadTeam(threads), threads);
}

std::shared_ptr<const Kernel> CudaDevice::load(const v1::Stage& stage, const CallContext& caller,
                                               v1::TaskResult& report) {
  if (has_matrices(stage))
    return watching_health([&] { return create_matrix_kernel(*this, open()); });
  Program program = generate_program(stage);
  return watching_health([&] {
    std::shared_ptr<Card> card = open();
    auto library = builder_.build(std::move(program.source), *card, caller, report);
    return create_kernel({this, std::move(card), std::move(library), program.layout});
  });
}

// Two threads may open it at once, and share the one context. The first to finish is kept.
std::shared_ptr<Card> CudaDevice::open() {
  if (const std::lock_guard lock(mutex_); card_) return card_;
  const auto opened = std::make_shared<Card>(driver().open(ordinal_), budget_, peers_);
  const std::lock_guard lock(mutex_);
  if (!card_) card_ = opened;
  return card_;
}

}  // namespace pararuby::cuda
