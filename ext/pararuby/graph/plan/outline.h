// The structure of the graph beneath a goal, apart from its data. Graphs with equal keys have the
// same plan, in terms of the numbers that their outlines give their nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "ext/pararuby/graph/plan/plan.h"

namespace pararuby::graph {

class Outline {
 public:
  using Key = SmallVector<std::int64_t, 128>;

  // The block of a reduction has no node, and data no recipe.
  struct Entry {
    NodePtr node;
    std::shared_ptr<const Recipe> recipe;
  };

  // With no key, and as yet no nodes.
  Outline() = default;
  // It has no key if the plan depends on more than one can hold.
  void describe(const Goal& goal, bool count_uses);

  [[nodiscard]] const Key* key() const { return key_.empty() ? nullptr : &key_; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  const Entry& operator[](std::size_t number) const { return entries_[number]; }

  // False if another thread has computed one of its nodes since.
  [[nodiscard]] bool is_current() const;

  // A node that is new to it takes the key away.
  std::size_t number_of(const NodePtr& node);
  [[nodiscard]] std::optional<std::size_t> number_of(const Recipe* recipe) const;
  [[nodiscard]] std::optional<std::size_t> number_of_serial(std::uint64_t serial) const;
  // Lets go of a node, whose data may then be freed.
  void drop(std::size_t number) { entries_[number] = {}; }

 private:
  // These return false if there can be no key.
  bool describe(const NodePtr& node);
  bool describe(const Recipe& recipe);

  void describe_usage(const Node& node);
  void describe(const Call& call);
  void describe(std::span<const View::Axis> axes);
  void describe(const Runs& runs);
  template <class... Words>
  void add(Words... words) {
    (key_.push_back(static_cast<std::int64_t>(words)), ...);
  }
  template <class Words>
  void add_all(const Words& words) {
    add(words.size());
    for (const auto word : words) add(word);
  }

  SmallVector<Entry, 8> entries_;
  Key key_;
};

}  // namespace pararuby::graph
