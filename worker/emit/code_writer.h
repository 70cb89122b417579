#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace pararuby::emit {

// The elements that one pass through a function computes side by side: a group. Its parts are
// native vectors, whose instructions are interleaved to hide each other's latency.
struct GroupShape {
  int lanes = 1;  // in a part
  int parts = 1;
  int lane_bits = 64;  // with fewer, it is written for kernels/cpu/packed.h

  [[nodiscard]] bool is_packed() const { return lane_bits < 64; }
  [[nodiscard]] int size() const { return lanes * parts; }
};

// Indented source text. A line that has a mark in it is written once per part: `#` becomes the
// part's suffix, and `@` the number of its first lane in the group.
//
// A short run of such lines is written for one part and then for the next. That needs fewer
// registers than line by line, and the processor still overlaps the parts.
class CodeWriter {
 public:
  explicit CodeWriter(GroupShape shape) : shape_(shape) {}

  template <class... Pieces>
  void line(const Pieces&... pieces) {
    write(text(pieces...));
  }

  template <class... Pieces>
  void open(const Pieces&... pieces) {
    write(text(pieces..., sizeof...(pieces) == 0 ? "{" : " {"));
    ++depth_;
  }

  void close(std::string_view ending = "");
  // Writes the lines so far for every part, before any that follow.
  void write_run();

  // A condition: whether a mask, written with marks, is set in any lane of the group.
  [[nodiscard]] std::string any(std::string_view mask) const;
  // The `|` of all parts of a mask or of integers.
  [[nodiscard]] std::string joined(std::string_view mask) const;
  [[nodiscard]] std::string for_part(std::string_view marked, int part) const;

  [[nodiscard]] GroupShape shape() const { return shape_; }
  // Call it after the last close.
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  void write(std::string marked);
  void append(const std::string& plain);

  GroupShape shape_;
  std::string source_;
  std::vector<std::string> run_;
  int depth_ = 0;
};

}  // namespace pararuby::emit
