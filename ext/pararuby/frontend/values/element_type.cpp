#include "ext/pararuby/frontend/values/element_type.h"

#include "proto/dtypes.h"

namespace pararuby::frontend {

std::vector<v1::Dtype> ElementType::columns() const {
  if (!is_tuple()) return {dtype};
  std::vector<v1::Dtype> all;
  for (const ElementType& member : members) {
    const std::vector<v1::Dtype> own = member.columns();
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

std::string ElementType::to_string() const {
  if (!is_tuple()) return ":" + std::string(traits_of(dtype).name);
  std::string text;
  for (const ElementType& member : members) text += (text.empty() ? "" : ", ") + member.to_string();
  return "[" + text + "]";
}

}  // namespace pararuby::frontend
