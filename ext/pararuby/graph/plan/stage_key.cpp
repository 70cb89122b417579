#include "ext/pararuby/graph/plan/stage_key.h"

namespace pararuby::graph {

Values FunctionKey::branch(Value condition, const std::function<Values()>& then,
                           const std::function<Values()>& otherwise) {
  const std::size_t block = lines.size();
  perform(v1::OPCODE_BLOCK);
  perform(v1::OPCODE_IF, {condition});
  perform(v1::OPCODE_BREAK, then());
  perform(v1::OPCODE_END);
  const Values values = otherwise();
  perform(v1::OPCODE_BREAK, values);
  perform(v1::OPCODE_END);
  return lines[block].results = new_values_like(values);
}

}  // namespace pararuby::graph
