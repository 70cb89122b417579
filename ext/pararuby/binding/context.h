// Native::Context, the settings in force, and Native::Recorder, which collects a profile.
#pragma once

#include <ruby.h>

#include <functional>

#include "ext/pararuby/cluster/context/job.h"

namespace pararuby::binding {

// Like run_blocking, under a Native::Context. It also shows progress and gives warnings.
void run_job(VALUE context, const std::function<void(const cluster::Job&)>& work);

void define_context(VALUE native);

}  // namespace pararuby::binding
