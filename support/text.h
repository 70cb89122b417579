#pragma once

#include <string>
#include <type_traits>

namespace pararuby {

// Joins text and integers.
template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::string joined;
  const auto append = [&](const auto& piece) {
    if constexpr (std::is_integral_v<std::remove_reference_t<decltype(piece)>>) {
      joined += std::to_string(piece);
    } else {
      joined += piece;
    }
  };
  (append(pieces), ...);
  return joined;
}

}  // namespace pararuby
