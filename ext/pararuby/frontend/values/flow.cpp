#include "ext/pararuby/frontend/values/flow.h"

#include <algorithm>
#include <set>
#include <span>

namespace pararuby::frontend {
namespace {

constexpr std::size_t kMaxSteps = 2'000'000;
constexpr std::size_t kVariablesPerStep = 32;
constexpr std::uintptr_t kMaxStackBytes = 1'500'000;  // a thread's stack is 2 MiB or more

constexpr const char* kOutlivesItsPass =
    "an Array that is changed, or a lambda, is made in one pass of a loop and used in the next; "
    "make it before the loop (two Arrays can be swapped with `a, b = b, a`)";

std::uintptr_t stack_position() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

void extend(std::vector<Id>& ids, const std::vector<Id>& more) {
  ids.insert(ids.end(), more.begin(), more.end());
}

// The fault, if that is all that an arm of an IF does.
const Statement* lone_fault(const Body& arm) {
  const bool faults = !arm.empty() && arm.back()->opcode == v1::OPCODE_FAIL;
  const bool with_detail =
      arm.size() == 2 && arm[0]->opcode == v1::OPCODE_CHECK && arm[0]->operands[0] == kYes;
  return faults && (arm.size() == 1 || with_detail) ? arm.front().get() : nullptr;
}

void check_instead(Builder& builder, Id condition, const Statement& fault) {
  std::vector<Id> operands{condition};
  if (fault.operands.size() == 2) operands.push_back(fault.operands[1]);
  builder.append({v1::OPCODE_CHECK, fault.site, {}, operands, fault.immediate});
}

}  // namespace

std::size_t youngest(const Value& value) {
  if (!value.compound) return 0;
  std::size_t born = value.compound->born;
  for (const Value& item : value.compound->items) born = std::max(born, youngest(item));
  return born;
}

Flow::Local::Local(Flow& flow, const Value& first)
    : flow_(flow), variable_(flow.variables_.size()) {
  flow.variables_.push_back(flow.keep(first));
}

Flow::Flow(Builder& builder, std::size_t variables)
    : builder_(builder), variables_(variables), stack_base_(stack_position()) {}

void Flow::clear(std::size_t first, std::size_t end) {
  for (std::size_t variable = first; variable < end; ++variable) variables_[variable] = nullptr;
}

void Flow::narrow(const Value* value, const Value& narrowed, std::size_t first, std::size_t end) {
  std::ranges::replace(std::span(variables_).subspan(first, end - first), value, keep(narrowed));
}

void Flow::spend(std::size_t steps) {
  spent_ += steps;
  if (spent_ > kMaxSteps) builder_.refuse("the block is too large to compile; split it in two");
  if (stack_base_ - stack_position() > kMaxStackBytes) {
    builder_.refuse("the block is nested too deeply to compile; split it in two");
  }
}

Value Flow::jump(Label& label, const Value& result) {
  if (!builder_.reachable) return {};
  spend(1 + variables_.size() / kVariablesPerStep);
  Statement& exit = builder_.append({.opcode = v1::OPCODE_BREAK, .target = label.block_});
  label.edges_.push_back({&exit, variables_, keep(result)});
  builder_.reachable = false;
  return {};
}

Value Flow::block(const std::function<Value(Label&)>& body) {
  if (!builder_.reachable) return {};
  auto statement = std::make_unique<Statement>(Statement{v1::OPCODE_BLOCK});
  const std::size_t count = variables_.size();
  const Id first_inner = builder_.next_local();
  Label label;
  label.block_ = statement.get();
  open_labels_.push_back(&label);
  {
    const Builder::Inside inside(builder_, statement->body);
    jump(label, body(label));
  }
  open_labels_.pop_back();

  auto& edges = label.edges_;
  if (edges.empty()) {
    builder_.splice(statement->body);
    return {};
  }
  builder_.reachable = true;
  variables_ = edges[0].variables;
  variables_.resize(count);
  if (edges.size() == 1 && statement->body.back().get() == edges[0].exit) {
    statement->body.pop_back();
    builder_.splice(statement->body);
    return *edges[0].result;
  }

  std::vector<const Value*> incoming(edges.size());
  for (std::size_t variable = 0; variable < count; ++variable) {
    for (std::size_t i = 0; i < edges.size(); ++i) incoming[i] = edges[i].variables[variable];
    variables_[variable] = merge(*statement, incoming, label, first_inner);
  }
  for (std::size_t i = 0; i < edges.size(); ++i) incoming[i] = edges[i].result;
  const Value* result = merge(*statement, incoming, label, first_inner);
  for (std::size_t i = 0; i < statement->results.size(); ++i) {
    for (const auto& edge : edges)
      choices_[statement->results[i]].push_back(edge.exit->operands[i]);
  }
  builder_.append(std::move(statement));
  return *result;
}

const Value* Flow::merge(Statement& block, const std::vector<const Value*>& incoming, Label& label,
                         Id first_inner) {
  if (std::find(incoming.begin(), incoming.end(), nullptr) != incoming.end()) return nullptr;
  spend(1);
  Value shape = *incoming[0];
  for (const Value* value : incoming) {
    if (value != incoming[0]) shape = join(builder_, shape, *value);
  }
  shape = detach(shape, first_inner);
  if (same_shape(shape, *incoming[0]) && shape.bare_nil == incoming[0]->bare_nil &&
      youngest(shape) == youngest(*incoming[0])) {
    return incoming[0];
  }
  for (std::size_t i = 0; i < incoming.size(); ++i) {
    Statement& exit = *label.edges_[i].exit;
    const Builder::Inside inside(builder_, exit.body);
    extend(exit.operands, conform(builder_, *incoming[i], shape));
  }
  return keep(instantiate(
      shape, [&](v1::Type type) { return block.results.emplace_back(builder_.meeting(type)); }));
}

void Flow::branch(Id condition, const Arm& then, const Arm& otherwise) {
  if (!builder_.reachable) return;
  if (condition <= kYes) {
    (condition == kYes ? then : otherwise)();
    return;
  }
  Statement statement{.opcode = v1::OPCODE_IF, .operands = {condition}};
  const Variables before = variables_;
  const std::uint32_t site = builder_.site;
  {
    const Builder::Inside inside(builder_, statement.body);
    then();
  }
  variables_ = before;
  builder_.site = site;
  {
    const Builder::Inside inside(builder_, statement.otherwise);
    otherwise();
  }
  builder_.site = site;
  builder_.reachable = true;
  // A guard is cheaper as a CHECK, and what follows it stays in the enclosing scope.
  if (const Statement* fault = lone_fault(statement.body)) {
    check_instead(builder_, condition, *fault);
    builder_.splice(statement.otherwise);
  } else if (const Statement* other_fault = lone_fault(statement.otherwise)) {
    check_instead(builder_, builder_.invert(condition), *other_fault);
    builder_.splice(statement.body);
  } else {
    builder_.append(std::move(statement));
  }
  builder_.reachable = false;
}

Value Flow::either(Id condition, const Arm& then, const Arm& otherwise) {
  if (!builder_.reachable) return {};
  if (condition <= kYes) return (condition == kYes ? then : otherwise)();
  return block([&](Label& done) {
    branch(
        condition, [&] { return jump(done, then()); }, [&] { return jump(done, otherwise()); });
    return Value{};
  });
}

Value Flow::choose(Id condition, const Value& a, const Value& b) {
  if (condition <= kYes) return condition == kYes ? a : b;
  const Value shape = join(builder_, a, b);
  const std::vector<Id> left = conform(builder_, a, shape);
  const std::vector<Id> right = conform(builder_, b, shape);
  std::size_t part = 0;
  return instantiate(shape, [&](v1::Type /*type*/) {
    ++part;
    return builder_.select(condition, left[part - 1], right[part - 1]);
  });
}

void Flow::loop(const void* place, const std::function<void(Label&)>& body) {
  if (!builder_.reachable) return;
  Shapes& carried = settled_[{place, copies_}];
  std::erase_if(carried, [&](const auto& entry) {
    return entry.first >= variables_.size() || variables_[entry.first] == nullptr;
  });
  for (auto& [variable, shape] : carried) {
    shape = join(builder_, *variables_[variable], detach(shape, kFirstLocal));
  }
  while (!try_loop(carried, body)) {
  }
}

// Writes the loop on the assumption that it carries these shapes. If that proves wrong, it widens
// them and leaves no trace.
bool Flow::try_loop(Shapes& carried, const std::function<void(Label&)>& body) {
  const Variables entry = variables_;
  const Id first_inner = builder_.next_local();
  std::vector<std::size_t> edge_counts;
  for (const Label* label : open_labels_) edge_counts.push_back(label->edges_.size());

  Statement statement{v1::OPCODE_LOOP};
  for (const auto& [variable, shape] : carried) {
    set(variable, instantiate(shape, [&](v1::Type type) {
          return statement.results.emplace_back(builder_.meeting(type));
        }));
  }
  const Variables header = variables_;
  loop_starts_.push_back(allocations_.size());
  bool settled = true;
  bool repeats = false;
  {
    const Builder::Inside inside(builder_, statement.body);
    block([&](Label& next) {
      body(next);
      return Value::nil();
    });
    repeats = builder_.reachable;
    settled = !repeats || !widen(carried, entry, header, first_inner);
    for (const auto& [variable, shape] : carried) {
      if (!repeats || !settled) break;
      const Value* last = variables_[variable];
      extend(statement.next, conform(builder_, last != nullptr ? *last : Value{}, shape));
    }
  }
  if (!settled) allocations_.resize(loop_starts_.back());
  loop_starts_.pop_back();
  variables_ = entry;
  builder_.reachable = true;
  if (!settled) {
    for (std::size_t i = 0; i < edge_counts.size(); ++i) {
      open_labels_[i]->edges_.resize(edge_counts[i]);
    }
    return false;
  }
  for (const auto& [variable, shape] : carried) {
    extend(statement.operands, conform(builder_, *entry[variable], shape));
  }
  if (repeats || !statement.results.empty()) {
    builder_.append(std::move(statement));
  } else {
    builder_.splice(statement.body);
  }
  builder_.reachable = false;
  return true;
}

// `shape`, with room for each float32 in it that a pass adds to.
Value Flow::with_totals(Value shape, const Value& header, const Value& last, Id first_inner) const {
  const bool is_carried = header.real >= first_inner;
  if (is_carried && is_total(last, [&](Id id) { return id == header.real; })) {
    shape.precision = std::max(shape.precision, Precision::kTotal);
  }
  const auto is_tuple = [](const Value& value) {
    return value.compound && value.compound->form == Compound::Form::kTuple;
  };
  if (!is_tuple(shape) || !is_tuple(header) || !is_tuple(last)) return shape;
  Compound tuple = *shape.compound;
  for (std::size_t i = 0; i < tuple.items.size(); ++i) {
    tuple.items[i] = with_totals(tuple.items[i], header.compound->items[i], last.compound->items[i],
                                 first_inner);
  }
  shape.compound = std::make_shared<const Compound>(std::move(tuple));
  return shape;
}

// Returns whether the values at the end of a pass need wider shapes.
bool Flow::widen(Shapes& carried, const Variables& entry, const Variables& header, Id first_inner) {
  bool widened = false;
  for (std::size_t variable = 0; variable < header.size(); ++variable) {
    const Value* last = variables_[variable];
    if (header[variable] == nullptr || last == nullptr || last == header[variable]) continue;
    const auto known = carried.find(variable);
    const Value& before = known != carried.end() ? known->second : *entry[variable];
    const bool outlives = youngest(*last) > loop_starts_.back();
    Value after = detach(join(builder_, before, outlives ? Value{.flaw = kOutlivesItsPass} : *last),
                         first_inner);
    after = with_totals(after, *header[variable], *last, first_inner);
    if (same_shape(before, after) && youngest(before) == youngest(after)) continue;
    carried[variable] = std::move(after);
    widened = true;
  }
  return widened;
}

std::vector<Id> Flow::choices(Id id) const {
  const Builder::Definition& definition = builder_.definition(id);
  if (definition.opcode == v1::OPCODE_SELECT)
    return {definition.operands[1], definition.operands[2]};
  const auto found = choices_.find(id);
  return found == choices_.end() ? std::vector<Id>{} : found->second;
}

bool Flow::is_total(const Value& value, const std::function<bool(Id)>& is_start) const {
  if (value.precision != Precision::kSingle || loop_starts_.empty()) return false;
  std::set<std::pair<Id, bool>> seen;
  for (std::vector waiting{std::pair(value.real, false)}; !waiting.empty();) {
    const auto [id, is_added_to] = waiting.back();
    waiting.pop_back();
    if (!seen.emplace(id, is_added_to).second) continue;
    if (is_added_to && is_start(id)) return true;
    const Builder::Definition& definition = builder_.definition(id);
    const bool adds = definition.opcode == v1::OPCODE_ADD;
    if (adds || definition.opcode == v1::OPCODE_SUBTRACT)
      waiting.emplace_back(definition.operands[0], true);
    if (adds) waiting.emplace_back(definition.operands[1], true);
    for (const Id choice : choices(id)) waiting.emplace_back(choice, is_added_to);
  }
  return false;
}

Value Flow::split(const Value& value, const std::function<Value(const Value&)>& use) {
  if (!builder_.reachable || value.is_never()) return {};
  if (value.flaw != nullptr) builder_.refuse(value.flaw);
  const auto peel = [&](Kind kind, Id test, const Value& part, const Value& rest) {
    const auto use_part = [&] { return copy(kind, [&] { return use(part); }); };
    return rest.is_never() ? use_part() : either(test, use_part, [&] { return split(rest, use); });
  };
  if (value.may_be(kNil)) return peel(kNil, value.is[kNil], Value::nil(), value.without({kNil}));
  if (value.may_be_bool()) {
    return peel(kTrue, builder_.any(value.is[kFalse], value.is[kTrue]),
                value.without({kInteger, kFloat, kCompound}), value.without({kFalse, kTrue}));
  }
  if (value.may_be(kInteger)) {
    return peel(kInteger, value.is[kInteger], value.without({kFloat, kCompound}),
                value.without({kInteger}));
  }
  if (value.may_be(kFloat)) {
    return peel(kFloat, value.is[kFloat], value.without({kCompound}), value.without({kFloat}));
  }
  return peel(kCompound, kYes, value.without({}), {});
}

Value Flow::copy(std::size_t number, const Arm& code) {
  if (!builder_.reachable) return {};
  copies_.push_back(number);
  Value result = code();
  copies_.pop_back();
  return result;
}

std::size_t Flow::allocate(const void* origin) {
  allocations_.push_back(origin);
  return allocations_.size();
}

bool Flow::is_younger(std::size_t born, std::size_t other) const {
  return std::ranges::any_of(loop_starts_,
                             [&](std::size_t start) { return born > start && other <= start; });
}

}  // namespace pararuby::frontend
