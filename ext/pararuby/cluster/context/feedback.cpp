#include "ext/pararuby/cluster/context/feedback.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace pararuby::cluster {
namespace {

constexpr std::size_t kMostWarnings = 100;

}  // namespace

Feedback::Step::Step(const Job& job, std::int64_t elements) : feedback_(job.context.feedback) {
  if (feedback_ == nullptr) return;
  if (feedback_->running_++ > 0) {
    feedback_->elements_ += elements;
    return;
  }
  feedback_->elements_done_ = 0;
  feedback_->elements_ = elements;
  ++feedback_->passes_;
}

Feedback::Step::~Step() {
  if (feedback_ != nullptr) --feedback_->running_;
}

void Feedback::add_warnings(const Job& job, const Worker& worker, const v1::TaskResult& result) {
  Feedback* const feedback = job.context.feedback;
  if (feedback == nullptr || result.warnings().empty()) return;
  const std::string source = worker.address().empty() ? "" : "worker " + worker.address() + ": ";
  const std::lock_guard lock(feedback->mutex_);
  std::vector<std::string>& kept = feedback->warnings_;
  for (const std::string& warning : result.warnings()) {
    std::string text = source + warning;
    if (kept.size() < kMostWarnings && std::find(kept.begin(), kept.end(), text) == kept.end()) {
      kept.push_back(std::move(text));
    }
  }
}

std::atomic<std::int64_t>* Feedback::start() {
  passes_ = 0;
  running_ = 0;
  return &elements_done_;
}

Feedback::Progress Feedback::progress() const {
  const auto elements = static_cast<double>(std::max<std::int64_t>(elements_, 1));
  // Work that is done again, after a failure, is counted again.
  return {passes_, std::clamp(static_cast<double>(elements_done_) / elements, 0.0, 1.0)};
}

std::vector<std::string> Feedback::take_warnings() { return std::move(warnings_); }

}  // namespace pararuby::cluster
