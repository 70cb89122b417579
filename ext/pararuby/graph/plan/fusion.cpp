#include "ext/pararuby/graph/plan/fusion.h"

#include <algorithm>
#include <string>

#include "ext/pararuby/graph/plan/stage_cache.h"

namespace pararuby::graph {
namespace {

// A fiber's stack is small, so a deeper graph is walked on a thread of ours.
constexpr std::size_t kDeepestInline = 48;
// Long graphs are computed as they are built, so only one that is too big for that gets this far.
constexpr std::size_t kMostUses = 1024;
constexpr std::int64_t kMostCopies = 4096;

void append(Values& all, const Values& more) { all.insert(all.end(), more.begin(), more.end()); }

}  // namespace

Fusion::Demand Fusion::Demand::times(double factor) const {
  Demand more = *this;
  more.count = static_cast<std::int64_t>(std::min(static_cast<double>(count) * factor, 0x1p62));
  return more;
}

Fusion::Fusion(const NodePtr& root, std::int64_t count, bool defer_faults,
               const CallContext& caller, const Buffers& buffers)
    : caller_(&caller), root_(root), buffers_(&buffers) {
  stage_key_.defers_faults = pass_.defer_faults = defer_faults;
  pass_.array_size = root->size();
  add_place({.value = element().integer(v1::OPCODE_INDEX, {}),
             .reach = Reach{},
             .shift = 0,
             .distance = element().constant(0)});
  values_ = visit(root, {0, Usage::kRuby, count});
}

Values Fusion::visit(const NodePtr& node, Demand demand) {
  const std::pair key{node.get(), demand.place};
  if (const auto found = visited_.find(key); found != visited_.end()) return found->second;
  if (++demand.depth == kDeepestInline) caller_->before_waiting();
  if (visits_ > kMostUses || demand.copies > kMostCopies) {
    throw Error(ErrorKind::kOutOfMemory,
                "an array of shape " + to_string(node->shape()) + " comes from more than " +
                    std::to_string(kMostUses) +
                    " pending operations, too many to fuse, and is too big to keep between them");
  }

  Step step{node, state_of(*node, *buffers_), demand.place};
  Values values;
  if (step.state.stored || is_missing(*node, step.state)) {
    values = read(step);
  } else {
    add_use({node, demand.consumer, demand.count});
    values = make(step, demand);
  }
  steps_.push_back(std::move(step));
  return visited_[key] = std::move(values);
}

// One consumer may read a node at several places, as in `a[a]`.
void Fusion::add_use(Use use) {
  ++visits_;
  const auto same = std::ranges::find_if(uses_, [&](const Use& other) {
    return other.node == use.node && other.consumer == use.consumer;
  });
  if (same == uses_.end()) return uses_.push_back(std::move(use));
  same->count += std::min(use.count, INT64_MAX - same->count);
}

void Fusion::count_dearer(const Node& node, double factor) {
  for (Use& use : uses_) {
    if (use.node.get() == &node) use.count = Demand{.count = use.count}.times(factor).count;
  }
}

Values Fusion::make(const Step& step, Demand demand) {
  const Recipe& recipe = *step.state.recipe;
  const Value position = places_[step.place].value;
  // A broadcast is never kept, so its operand answers to the broadcast's consumer.
  const bool is_view = std::holds_alternative<View>(recipe.operation);
  if (!is_view || step.node->size() <= recipe.operands.front()->size()) {
    demand.consumer = step.node->serial();
  }

  if (is_view) return make_view(step, demand);
  if (std::holds_alternative<Concatenation>(recipe.operation)) {
    return make_concatenation(step, demand);
  }
  if (std::holds_alternative<Where>(recipe.operation)) return make_where(step, demand);
  if (std::holds_alternative<Fallback>(recipe.operation)) return make_fallback(step, demand);
  if (std::holds_alternative<Gather>(recipe.operation)) return make_gather(step, demand);
  if (std::holds_alternative<Stencil>(recipe.operation)) return make_stencil(step, demand);
  if (std::holds_alternative<Runs>(recipe.operation)) return make_runs(step, demand);
  if (std::holds_alternative<Coordinates>(recipe.operation)) {
    return split(position, step.node->shape());
  }
  if (const auto* sequence = std::get_if<Sequence>(&recipe.operation)) {
    const Value number = element().add(scaled(position, sequence->step), extent(sequence->first));
    // A step below -2^63 has wrapped, and then the second number is negative.
    const bool is_natural = sequence->first >= 0 && sequence->step >= 0 &&
                            sequence->step <= INT64_MAX - sequence->first;
    if (!is_natural) return {number};
    // The mask changes nothing, and tells a device that the number is not negative.
    return {element().integer(v1::OPCODE_AND, {number, element().constant(INT64_MAX)})};
  }

  Values columns;
  for (const NodePtr& operand : recipe.operands) append(columns, visit(operand, demand));
  if (const auto* member = std::get_if<Member>(&recipe.operation)) {
    const auto own = std::span(columns).subspan(member->first_column, step.node->dtypes().size());
    return {own.begin(), own.end()};
  }
  if (std::holds_alternative<Zip>(recipe.operation)) return columns;
  return call(element(), recipe, std::move(columns));
}

Values Fusion::make_where(const Step& step, Demand demand) {
  const Operands& operands = step.state.recipe->operands;
  const Value wanted = visit(operands[0], demand).front();
  const Node::State state = state_of(*operands[1], *buffers_);
  if (visited_.contains({operands[1].get(), demand.place}) ||
      (state.stored ? !state.stored->faults : is_missing(*operands[1], state))) {
    Values values = visit(operands[1], demand);
    if (step.node->dtypes() != std::vector{v1::DTYPE_BOOL}) return values;
    return {element().test(v1::OPCODE_AND, {wanted, values.front()})};
  }

  Values values;
  const auto make_values = [&] { return values = visit_in_branch(operands[1], demand); };
  return element().branch(wanted, make_values, [&] {
    for (Value& value : values) {
      value = element().constant(0, element().types[value]);
    }
    return values;
  });
}

Values Fusion::make_fallback(const Step& step, Demand demand) {
  const auto& fallback = std::get<Fallback>(step.state.recipe->operation);
  Values values = visit(step.state.recipe->operands.front(), demand);
  const Value is_sure = values.front();
  values.erase(values.begin());
  // A pass that defers its faults would store this one as the element's own.
  if (*fallback.is_needed || stage_key_.defers_faults) {
    return element().branch(
        is_sure, [&] { return values; }, [&] { return visit_in_branch(fallback.careful, demand); });
  }
  const Value is_unsure = element().test(v1::OPCODE_NOT, {is_sure});
  element().check({is_unsure}, v1::FAULT_KIND_RAISED, site_of_step(steps_.size()));
  return values;
}

bool Fusion::falls_back(const v1::Fault& fault) const {
  const std::shared_ptr<const Recipe>& recipe = steps_.at(fault.site() >> 32).state.recipe;
  const auto* fallback = recipe ? std::get_if<Fallback>(&recipe->operation) : nullptr;
  if (fallback != nullptr) *fallback->is_needed = true;
  return fallback != nullptr;
}

// What is made in a branch cannot be used after it.
Values Fusion::visit_in_branch(const NodePtr& node, Demand demand) {
  auto outside = visited_;
  Values values = visit(node, demand);
  visited_ = std::move(outside);
  return values;
}

// The caller adds the step next, so its number is known.
Values Fusion::call(FunctionKey& function, const Recipe& recipe, Values arguments) {
  const Call& call = *recipe.block();
  Inlining inlining{call.kernel, pass_.parameters.size()};
  if (!call.parameters.empty()) bindings_.numbers.push_back({&recipe, pass_.parameters.size()});
  for (std::size_t i = 0; i < call.parameters.size(); ++i) {
    if (call.kernel->parameters[i].axis) promise_next_if_short(call.parameters[i]);
    pass_.parameters.push_back(call.parameters[i]);
  }
  for (const Call::Table& own : call.tables) {
    inlining.tables.push_back(capture(recipe.captured[own.captured], own.column));
  }
  // A fault column has no room for the step, through which the blame is otherwise found.
  if (stage_key_.defers_faults) inlining.blame = call.blame;

  // The kernels of a fold take float32 elements as float64.
  const auto& types = call.kernel->function.arguments();
  for (int i = 0; i < types.size(); ++i) {
    if (function.types[arguments.at(i)] == types[i]) continue;
    arguments[i] = function.compute(v1::OPCODE_CONVERT, v1::TYPE_FLOAT64, {arguments[i]});
  }

  Values results;
  for (const int type : call.kernel->function.results()) {
    results.push_back(function.new_value(static_cast<v1::Type>(type)));
  }
  function.lines.push_back({v1::OPCODE_UNSPECIFIED, results, std::move(arguments), 0,
                            site_of_step(steps_.size()), std::move(inlining)});
  return results;
}

Values Fusion::call_combiner(FunctionKey& function, const std::shared_ptr<const Recipe>& recipe,
                             Values arguments) {
  Values results = call(function, *recipe, std::move(arguments));
  steps_.push_back({nullptr, {recipe, nullptr}});
  return results;
}

void Fusion::check(FunctionKey& function, Value failed, v1::FaultKind kind, std::uint32_t site) {
  function.check({failed}, kind, site_of_step(steps_.size()));
  const Recipe blamed{Call{.kernel = nullptr, .blame = site}};
  steps_.push_back({nullptr, {std::make_shared<const Recipe>(blamed), nullptr}});
}

Inlining::Table Fusion::capture(const NodePtr& node, std::size_t column) {
  Step step{node, state_of(*node, *buffers_)};
  if (!step.state.stored) note_missing(node);
  Inlining::Table own{table(step, column)};
  if (step.state.stored && step.state.stored->faults) {
    own.faults = table(step, node->dtypes().size());
    own.step = steps_.size();
    steps_.push_back(std::move(step));
  }
  return own;
}

Value Fusion::parameter(std::int64_t number, v1::Type type) {
  pass_.parameters.push_back(number);
  return element().compute(v1::OPCODE_PARAMETER, type, {}, std::ssize(pass_.parameters) - 1);
}

Value Fusion::extent(std::int64_t number) {
  promise_next_if_short(number);
  return parameter(number);
}

void Fusion::promise_next_if_short(std::int64_t number) {
  if (number < 0 || number >= kShortLimit) return;
  stage_key_.short_parameters.push_back(pass_.parameters.size());
}

Fusion::Place Fusion::place_beneath(const Step& step, Value position,
                                    const std::optional<Reach>& reach) const {
  Place place{position, step.place, step.state.recipe.get()};
  const Place& parent = places_[step.place];
  if (reach && parent.reach && !parent.unwrapped) place.reach = compose(*parent.reach, *reach);
  return place;
}

std::size_t Fusion::add_place(const Place& place) {
  places_.push_back(place);
  return places_.size() - 1;
}

void Fusion::store() {
  stage_key_.outputs = root_->dtypes();
  seal(v1::Stage::kStore, values_);
}

void Fusion::reduce(Values leaves, Values combined, bool any_order) {
  combine().perform(v1::OPCODE_RETURN, std::move(combined));
  stage_key_.any_order = any_order;
  seal(v1::Stage::kReduce, std::move(leaves));
}

void Fusion::scan(Values leaves, Values combined, bool any_order, Values finished,
                  std::vector<v1::Dtype> outputs) {
  combine().perform(v1::OPCODE_RETURN, std::move(combined));
  finish().perform(v1::OPCODE_RETURN, std::move(finished));
  stage_key_.any_order = any_order;
  stage_key_.outputs = std::move(outputs);
  seal(v1::Stage::kScan, std::move(leaves));
}

void Fusion::select() {
  stage_key_.outputs.assign(root_->dtypes().begin() + 1, root_->dtypes().end());
  seal(v1::Stage::kSelect, values_);
}

void Fusion::count() { seal(v1::Stage::kCount, values_); }

void Fusion::fold(Values next, const cluster::Columns& states, v1::Stage::Fold::Keeps keeps) {
  combine().perform(v1::OPCODE_RETURN, std::move(next));
  for (const auto& column : states) {
    stage_key_.outputs.push_back(column->dtype());
    stage_key_.tables.push_back(column->dtype());
    pass_.tables.push_back(column);
  }
  stage_key_.keeps = keeps;
  if (keeps == v1::Stage::Fold::KEEPS_BY_KEY) pass_.bins = states.front()->size();
  seal(v1::Stage::kFold, values_);
}

void Fusion::seal(v1::Stage::SinkCase sink, Values results) {
  stage_key_.sink = sink;
  element().perform(v1::OPCODE_RETURN, std::move(results));
  const auto is_short = [](const auto& column) { return !column || column->size() < kShortLimit; };
  const auto reads_short = [](const Bindings::Read& read) {
    return read.node->size() < kShortLimit;
  };
  stage_key_.short_indices = root_->size() < kShortLimit &&
                             std::ranges::all_of(pass_.tables, is_short) &&
                             std::ranges::all_of(bindings_.tables, reads_short);
  stage_key_.parameters = pass_.parameters.size();
  pass_.stage = stage_for(stage_key_);
}

}  // namespace pararuby::graph
