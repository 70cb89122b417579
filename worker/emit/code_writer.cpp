#include "worker/emit/code_writer.h"

#include <algorithm>
#include <utility>

namespace pararuby::emit {

void CodeWriter::close(std::string_view ending) {
  write_run();
  --depth_;
  write(text("}", ending));
}

std::string CodeWriter::any(std::string_view mask) const { return text("any(", joined(mask), ")"); }

std::string CodeWriter::joined(std::string_view mask) const {
  const bool is_name = mask.find(' ') == std::string_view::npos;
  std::string parts;
  for (int part = 0; part < shape_.parts; ++part) {
    if (part > 0) parts += " | ";
    parts += is_name ? for_part(mask, part) : text("(", for_part(mask, part), ")");
  }
  return parts;
}

std::string CodeWriter::for_part(std::string_view marked, int part) const {
  std::string plain;
  for (const char letter : marked) {
    if (letter == '#') {
      plain += text("_", part);
    } else if (letter == '@') {
      plain += text(part * shape_.lanes);
    } else {
      plain += letter;
    }
  }
  return plain;
}

void CodeWriter::write(std::string marked) {
  constexpr std::size_t kLongestRun = 16;
  if (marked.find_first_of("#@") == std::string::npos) {
    write_run();
    return append(marked);
  }
  run_.push_back(std::move(marked));
  if (run_.size() == kLongestRun) write_run();
}

void CodeWriter::write_run() {
  for (int part = 0; part < shape_.parts; ++part) {
    for (const std::string& marked : run_) append(for_part(marked, part));
  }
  run_.clear();
}

void CodeWriter::append(const std::string& plain) {
  constexpr std::size_t kWidestIndent = 80;
  source_.append(std::min(2 * static_cast<std::size_t>(depth_), kWidestIndent), ' ');
  source_ += plain;
  source_ += '\n';
}

}  // namespace pararuby::emit
