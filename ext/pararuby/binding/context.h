// Native::Context, the settings in force, and Native::Recorder, which collects a profile.
#pragma once

#include <ruby.h>

#include "ext/pararuby/cluster/context/job.h"
#include "support/small.h"

namespace pararuby::binding {

// Like run_blocking, under a Native::Context. It also shows progress and gives warnings.
void run_job(VALUE context, FunctionRef<void(const cluster::Job&)> work);

template <class Function>
auto job_result(VALUE context, const Function& work) {
  decltype(work(std::declval<cluster::Job>())) result{};
  run_job(context, [&](const cluster::Job& job) { result = work(job); });
  return result;
}

// That of the current fiber.
VALUE current_context();

}  // namespace pararuby::binding
