#include "ext/pararuby/binding/sites.h"

#include <ruby/debug.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "ext/pararuby/binding/definitions.h"

namespace pararuby::binding {
namespace {

struct Frame {
  int line = 0;
  std::string_view path;
};

bool is_users(const Frame& frame) {
  // Ruby may switch threads while it answers, and another must not wait for a static's guard.
  static const std::vector<std::string>* library = nullptr;
  if (library == nullptr) {
    library = new std::vector(
        from_ruby<std::vector<std::string>>(call_library("UserBacktrace", "library_prefixes")));
  }
  return frame.line > 0 && std::ranges::none_of(*library, [&](const std::string& prefix) {
           return frame.path.starts_with(prefix);
         });
}

// Its line is 0 if it lies too deep.
Frame users_frame() {
  constexpr int kDeepest = 24;
  const char* const nearest = rb_sourcefile();
  Frame frame{rb_sourceline(), nearest != nullptr ? nearest : ""};
  if (is_users(frame)) return frame;

  std::array<VALUE, kDeepest> codes{};
  std::array<int, kDeepest> lines{};
  for (int done = 0, wanted = kDeepest / 4; wanted <= kDeepest; wanted *= 2) {
    for (const int found = rb_profile_frames(0, wanted, codes.data(), lines.data()); done < found;
         ++done) {
      const VALUE path = rb_profile_frame_path(codes[done]);
      if (NIL_P(path)) continue;
      frame = {lines[done], {RSTRING_PTR(path), static_cast<std::size_t>(RSTRING_LEN(path))}};
      if (is_users(frame)) return frame;
    }
  }
  return {};
}

}  // namespace

std::uint32_t site_of_caller(VALUE name) {
  using ByPath = std::map<std::string, std::uint32_t, std::less<>>;
  static auto* const known = new std::map<std::pair<int, ID>, ByPath>;  // Ruby's lock guards it
  const ID method = rb_sym2id(name);
  const Frame frame = users_frame();
  ByPath& sites = (*known)[{frame.line, method}];
  if (const auto found = sites.find(frame.path); found != sites.end()) return found->second;

  const std::string expected(frame.path);
  const VALUE number = call_library("Site", "from_backtrace", name);
  const auto site = from_ruby<std::uint32_t>(number);
  // A frame of evaluated code has the path of the method around it.
  const VALUE place = call_library("Site", "fetch", number);
  const VALUE path = protect([&] { return rb_funcall(place, rb_intern("path"), 0); });
  if (from_ruby<std::string>(path) == expected) sites.emplace(expected, site);
  return site;
}

void define_sites(VALUE native) { define_function<site_of_caller>(native, "site_of_caller"); }

}  // namespace pararuby::binding
