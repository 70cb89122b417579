// Native::Worker, a Ruby handle on some workers. The conversions are for use inside `guard`.
#pragma once

#include <ruby.h>

#include <memory>
#include <string>

#include "ext/pararuby/cluster/worker_set.h"

namespace pararuby::binding {

// A worker set of one.
VALUE worker_to_ruby(std::shared_ptr<Worker> worker);
std::shared_ptr<cluster::WorkerSet> worker_set_from_ruby(VALUE worker_set);
// Nil for a worker in this process.
VALUE address_to_ruby(const std::string& address);

void define_worker(VALUE native);

}  // namespace pararuby::binding
