// A kernel's parameters. The driver knows only their sizes, so their types come from the compiler:
// the lowered name of an empty template, instantiated with the kernel's type, spells them out.
#pragma once

#include <string>
#include <vector>

#include "pararuby/v1/raw.pb.h"
#include "worker/cuda/driver/driver.h"

namespace pararuby::raw {

struct Parameter {
  enum class Kind { kNumber, kPointer, kUntypedPointer, kUnsupported };

  Kind kind = Kind::kUnsupported;
  v1::Dtype dtype = v1::DTYPE_UNSPECIFIED;  // of the number, or of what it points to
  bool is_const = false;                    // what it points to
  std::string type{};
  std::string name{};  // empty if the source does not show it plainly
};

// What to compile. Its first kernel is the user's, and its second is that template.
cuda::Source source_with_signature(const v1::RawKernel& kernel, int architecture);

std::vector<Parameter> read_signature(const v1::RawKernel& kernel,
                                      const cuda::Compilation& compilation);

}  // namespace pararuby::raw
