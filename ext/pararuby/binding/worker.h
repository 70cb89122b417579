// Native::Worker, a Ruby handle on a Worker. The conversions are for use inside `guard`.
#pragma once

#include <ruby.h>

#include <memory>
#include <string>

#include "worker/worker.h"

namespace pararuby::binding {

VALUE worker_to_ruby(std::shared_ptr<Worker> worker);
std::shared_ptr<Worker> worker_from_ruby(VALUE worker);
// Nil for a worker in this process.
VALUE address_to_ruby(const std::string& address);

void define_worker(VALUE native);

}  // namespace pararuby::binding
