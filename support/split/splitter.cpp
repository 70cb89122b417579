#include "support/split/splitter.h"

#include "support/split/strategy.h"

namespace pararuby::split {
namespace {

std::unique_ptr<Splitter::Strategy> create(Splitter::Mode mode, IndexRange whole,
                                           const Executors& executors) {
  if (mode == Splitter::Mode::kSampled) return create_sampled(whole, executors);
  if (mode == Splitter::Mode::kFixed) return create_fixed(whole, executors);
  return create_adaptive(whole, executors);
}

}  // namespace

Splitter::Splitter(IndexRange whole, const std::vector<Executor>& executors, Mode mode)
    : strategy_(create(mode, whole, executors)) {}

Splitter::Splitter(Splitter&&) noexcept = default;
Splitter& Splitter::operator=(Splitter&&) noexcept = default;
Splitter::~Splitter() = default;

IndexRange Splitter::next(std::size_t executor, double now_seconds) {
  return strategy_->next(executor, now_seconds);
}

void Splitter::leave_out(std::size_t executor, double seconds) {
  strategy_->leave_out(executor, seconds);
}

void Splitter::fail(std::size_t executor) { strategy_->fail(executor); }

void Splitter::stop_at(std::int64_t index) { strategy_->stop_at(index); }

double Splitter::share(std::size_t executor) const { return strategy_->share(executor); }

double Splitter::seconds_left() const { return strategy_->seconds_left(); }

Speed Splitter::speed(std::size_t executor) const { return strategy_->speed(executor); }

}  // namespace pararuby::split
