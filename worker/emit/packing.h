#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/emit/operations.h"

// A function whose varying values are all narrow can have two, four or eight times the lanes. The
// same emitter writes it, in terms of kernels/cpu/packed.h.
namespace pararuby::emit {

// The narrowest lane, of at least so many bits, that an analysed function fits: 8, 16, 32 or 64
// bits. Those of 8 bits, unlike the others, have no sign.
int narrowest_lane(const ir::Tree& tree, int least_bits);

// Whether it has a varying float64 that is not just a widened float32. Those take two vectors.
bool needs_halves(const ir::Tree& tree);

// The lesser or the greater of two integers.
std::string packed_extreme(const Operand& a, const Operand& b, bool least);

// Like lower_operation, for lanes of that many bits. Gives nothing if no operand varies, or if
// those lanes cannot do it.
std::optional<Lowered> lower_packed(const v1::Instruction& instruction,
                                    const std::vector<Operand>& operands, v1::Type result, int bits,
                                    const std::string& active);

}  // namespace pararuby::emit
