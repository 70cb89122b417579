// Traces a fault of a fused pass back to the block and the element that failed.
#include <cstring>

#include "ext/pararuby/graph/plan/fusion.h"
#include "ir/fault_entry.h"

namespace pararuby::graph {
namespace {

using Line = FunctionKey::Line;

bool may_fault(const Line& line) {
  return line.inlining.kernel || line.opcode == v1::OPCODE_WRAP_INDEX ||
         line.opcode == v1::OPCODE_CHECK;
}

// Takes one off the counter, and faults with `detail` if that leaves nothing.
void count_down(FunctionKey& function, Value detail, std::uint64_t site) {
  const Value zero = function.constant(0);
  const Value left =
      function.subtract(function.integer(v1::OPCODE_SCRATCH_LOAD, {zero}), function.constant(1));
  function.perform(v1::OPCODE_SCRATCH_STORE, {zero, left});
  const Value is_due = function.test(v1::OPCODE_EQUAL, {left, zero});
  function.check({is_due, detail}, v1::FAULT_KIND_RAISED, site);
}

Fault deferred_fault(const Fusion::Step& step, std::int64_t position, const cluster::Job& job) {
  const Stored& stored = *step.state.stored;
  if (position < 0) position += step.node->size();
  if (stored.first_fault && (stored.faults_run_on || stored.first_fault->position == position)) {
    return *stored.first_fault;
  }
  std::int64_t entry = 0;
  std::memcpy(&entry, cluster::read(*stored.faults, {position, position + 1}, job).data.get(),
              sizeof entry);
  Fault fault;
  fault.kind = FaultEntry::of(entry).kind;
  fault.site = FaultEntry::of(entry).site;
  fault.index = coordinates_of(position, step.node->shape());
  return fault;
}

}  // namespace

// A partial level of a fold is nothing that the user knows, so its last level answers for it.
const Fusion::Step& Fusion::answerable(const Step& step) const {
  const Runs* runs = step.state.recipe ? std::get_if<Runs>(&step.state.recipe->operation) : nullptr;
  if (runs == nullptr || !runs->is_partial) return step;
  const Place& place = places_[step.place];
  for (const Step& reader : steps_) {
    if (reader.state.recipe.get() == place.recipe && reader.state.recipe &&
        reader.place == place.parent) {
      return answerable(reader);
    }
  }
  return step;
}

// Nothing if the place depends on data, or on how far the element had got.
std::optional<std::int64_t> Fusion::position_at(std::size_t place,
                                                std::int64_t root_position) const {
  if (place == 0) return root_position;
  const Place& own = places_[place];
  const std::optional<std::int64_t> parent = position_at(own.parent, root_position);
  if (!parent) return std::nullopt;
  std::int64_t outer = *parent;
  if (const auto* parts = std::get_if<Concatenation>(&own.recipe->operation)) {
    const std::int64_t width = parts->start_of(parts->widths.size());
    return outer / width * parts->widths[own.operand] + outer % width -
           parts->start_of(own.operand);
  }
  const auto* view = std::get_if<View>(&own.recipe->operation);
  if (view == nullptr) return std::nullopt;
  std::int64_t position = view->offset;
  for (auto axis = view->axes.rbegin(); axis != view->axes.rend(); ++axis) {
    position += outer % axis->length * axis->stride;
    outer /= axis->length;
  }
  return position;
}

// The same element function, but it stops the nth time that it comes to an element of `node`, and
// gives that element's position as the detail of a fault. Its last parameter is n.
cluster::Pass Fusion::probe_for(const Node& node) const {
  StageKey probe = stage_key_;
  FunctionKey& function = probe.element;
  const auto with_probes = [&](const std::vector<Line>& lines) {
    function.lines.clear();
    for (const Line& line : lines) {
      if (may_fault(line) && steps_[line.site >> 32].node.get() == &node) {
        const Step& step = answerable(steps_[line.site >> 32]);
        count_down(function, places_[step.place].value, site_of_step(steps_.size()));
      }
      // A device is free to answer as it likes, and the count must not depend on that.
      const bool is_band = line.opcode == v1::OPCODE_IN_BAND;
      function.lines.push_back(is_band ? Line{v1::OPCODE_CONSTANT, line.results} : line);
    }
    return std::exchange(function.lines, {});
  };
  for (FunctionKey::Reader& reader : function.readers) reader.lines = with_probes(reader.lines);
  const std::vector<Line> body = with_probes(stage_key_.element.lines);

  function.has_counter = true;
  const Value turns =
      function.integer(v1::OPCODE_PARAMETER, {}, static_cast<std::int64_t>(probe.parameters++));
  function.perform(v1::OPCODE_SCRATCH_STORE, {function.constant(0), turns});
  function.lines.insert(function.lines.end(), body.begin(), body.end());
  function.lines.back().operands = {turns};
  probe.sink = v1::Stage::kStore;
  probe.outputs = {v1::DTYPE_INT64};

  cluster::Pass pass{stage_for(probe), pass_.array_size, pass_.inputs, pass_.tables,
                     pass_.parameters};
  pass.windows = pass_.windows;
  pass.parameters.push_back(0);
  return pass;
}

// The last element of `node` that one element of the pass comes to, which is the one that failed.
std::int64_t Fusion::last_position(const Node& node, std::int64_t root_position,
                                   const cluster::Job& job) const {
  cluster::Pass probe = probe_for(node);
  std::int64_t position = 0;
  const auto comes_to = [&](std::int64_t count) {
    probe.parameters.back() = count;
    const auto fault = cluster::run(probe, root_position, root_position + 1, job).fault;
    if (!fault || fault->site() != site_of_step(steps_.size())) return false;
    position = fault->detail();
    return true;
  };
  std::int64_t reached = 0;
  std::int64_t stride = 1;
  for (; comes_to(reached + stride); stride *= 2) reached += stride;
  while ((stride /= 2) > 0) {
    if (comes_to(reached + stride)) reached += stride;
  }
  return position;
}

Fault Fusion::trace(const v1::Fault& fault, const cluster::Job& job) const {
  const Step& step = steps_.at(fault.site() >> 32);
  Fault traced;
  if (fault.kind() == v1::FAULT_KIND_DEFERRED && step.state.stored) {
    traced = deferred_fault(step, fault.detail(), job);
  } else {
    const Recipe* recipe = step.state.recipe.get();
    const Call* block = recipe != nullptr ? recipe->block() : nullptr;
    if (block == nullptr &&
        (recipe == nullptr || !(std::holds_alternative<Gather>(recipe->operation) ||
                                std::holds_alternative<Runs>(recipe->operation)))) {
      throw Error(ErrorKind::kInternal, "a fault came from outside any block");
    }
    traced.kind = fault.kind();
    traced.site = static_cast<std::uint32_t>(fault.site());
    if (block != nullptr) traced.site = block->blame.value_or(traced.site);
    traced.detail = fault.detail();

    const Step& blamed = answerable(step);
    std::optional<std::int64_t> position = position_at(blamed.place, fault.index());
    if (!position) position = last_position(*step.node, fault.index(), job);
    traced.index = blamed.node ? coordinates_of(*position, blamed.node->shape()) : Shape{*position};
  }
  traced.position = fault.index();
  return traced;
}

}  // namespace pararuby::graph
