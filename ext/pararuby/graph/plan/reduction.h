// What a reduction combines, and how.
#pragma once

#include <memory>

#include "ext/pararuby/graph/plan/fusion.h"

namespace pararuby::graph {

struct Reduction {
  using Kind = Combining;

  Kind kind = Kind::kSum;
  std::shared_ptr<const Recipe> combiner{};  // from bind
};

bool holds_floats(v1::Dtype dtype);
// Whether a sum of that many elements needs no second half.
bool sum_fits_one_word(v1::Dtype dtype, std::int64_t operands);

frontend::ElementType type_of_compensated_sum();

// How a reduction treats the elements of one array.
class Combination {
 public:
  // No result combines more than `most_operands` elements.
  Combination(const Reduction& reduction, std::vector<v1::Dtype> dtypes,
              std::int64_t most_operands);

  // An element's columns, as an operand.
  Values leaves(FunctionKey& function, const Values& columns) const;
  Values combine(Fusion& fusion, FunctionKey& function, const Values& left,
                 const Values& right) const;
  [[nodiscard]] bool is_any_order() const;

 private:
  const Reduction& reduction_;
  std::vector<v1::Dtype> dtypes_;
  bool in_two_words_;
};

// Whether a sum in two words needs more than the first, which is of that dtype.
Value overflows(FunctionKey& function, const Values& words, v1::Dtype dtype);

// The next arguments of a function, of the types that these values have in the element function.
Values take_arguments(Fusion& fusion, FunctionKey& function, const Values& models,
                      std::size_t first);

// Finishes the fusion of `root` as a reduction.
void reduce_with(Fusion& fusion, const Node& root, const Reduction& reduction);

}  // namespace pararuby::graph
