#pragma once

#include <ruby.h>

namespace pararuby::binding {

// What the engine would choose on this host, for `pararuby doctor` and `Cluster.local`.
void define_host(VALUE native);

}  // namespace pararuby::binding
