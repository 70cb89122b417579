#pragma once

#include <string>

#include "ir/tree.h"
#include "worker/cuda/emit/tile_layout.h"

namespace pararuby::emit {
class CodeWriter;
}

namespace pararuby::cuda {

// Writes one of the stage's functions_of as the body of a member of the generated Stage; see
// kernels/cuda/thread/elements.h. Its labels start with `name`. If `narrows`, integers that fit 32
// bits are ints.
void write_function_body(const v1::Stage& stage, const TileLayout& layout, const ir::Tree& tree,
                         const std::string& name, bool narrows, emit::CodeWriter& code);

// An expression for the kernels::Band at this place in TileLayout::bands.
std::string spell_band(const TileLayout& layout, int band);

}  // namespace pararuby::cuda
