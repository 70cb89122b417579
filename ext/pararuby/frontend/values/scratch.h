#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "ext/pararuby/frontend/values/flow.h"

namespace pararuby::frontend {

// The Arrays that a block changes.
//
// An Array starts as a tuple, which is plain values. Once the program is seen to store into one,
// the place that made it makes scratch arrays instead, and the block is lowered again. Places whose
// arrays may meet form a family, which shares memory and an element shape. A reference to an array
// is just its slot in the family, so aliasing and swapping work as they do in Ruby.
class Scratch {
 public:
  // What has been learnt so far. It outlives each attempt at lowering.
  struct Plan {
    struct Family {
      const void* parent = nullptr;  // set once it has been merged into another
      std::size_t stride = 0;
      // While every index is a constant, each position has its own shape and can stay in registers.
      bool is_indexed = false;
      std::map<std::size_t, Value> shapes;
    };
    std::map<const void*, Family> families;
  };

  Scratch(Builder& builder, Flow& flow, Plan& plan) : builder_(builder), flow_(flow), plan_(plan) {}

  // Whether the plan has changed, which makes the code written so far wrong.
  [[nodiscard]] bool is_stale() const { return stale_; }
  [[nodiscard]] bool is_changed(const void* origin) const {
    return plan_.families.contains(origin);
  }

  Value allocate(const void* origin, std::size_t length);
  // `index` is within the array.
  Value load(const Compound& array, Id index);
  void store(const Compound& array, Id index, const Value& value);

  // By the `immediate` of the instructions that were written.
  [[nodiscard]] std::vector<v1::Scratch> memory() const;

 private:
  struct Place {
    const void* family;
    std::size_t position;  // 0 if the family is indexed
    Id address;
  };

  [[nodiscard]] const void* root_of(const void* origin) const;
  [[nodiscard]] std::size_t slots_of(const void* family) const;
  const void* unite(const Compound& array);
  Place locate(const Compound& array, Id index);
  std::int64_t column(const Place& place, std::size_t part, v1::Type type);

  Builder& builder_;
  Flow& flow_;
  Plan& plan_;
  bool stale_ = false;
  std::map<std::tuple<const void*, std::size_t, std::size_t>, std::int64_t> column_numbers_;
  std::vector<std::pair<const void*, v1::Type>> columns_;
};

}  // namespace pararuby::frontend
