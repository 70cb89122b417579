#include "ext/pararuby/frontend/folds/left_fold.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "ext/pararuby/frontend/folds/guards.h"
#include "ext/pararuby/frontend/folds/laws.h"
#include "ext/pararuby/frontend/lower/lower.h"
#include "ext/pararuby/frontend/methods/arrays.h"

namespace pararuby::frontend {
namespace {

using KernelPtr = LeftFold::KernelPtr;

// Each round makes room for at least one more class, in some member.
constexpr int kMostRounds = 12;
constexpr std::int64_t kLargestExactFloat = std::int64_t{1} << 53;

bool has_negative(const StateValue& value) {
  return (value.kind == kInteger && value.bits < 0 && !value.is_unsigned) ||
         std::ranges::any_of(value.members, has_negative);
}

// Whether a column of one can always be widened to the same column of the other.
bool are_alike(const ElementType& a, const ElementType& b) {
  return (a.dtype == v1::DTYPE_BOOL) == (b.dtype == v1::DTYPE_BOOL) &&
         std::ranges::equal(a.members, b.members, are_alike);
}

// The parts of a state that are mixed, each as the members that lead to it.
using Path = std::vector<std::size_t>;

void find_mixed(const StateType& type, Path& path, int& column, std::vector<Path>& paths,
                std::vector<MixedPart>& parts) {
  if (type.is_mixed()) {
    paths.push_back(path);
    parts.push_back({column, std::nullopt});
  }
  if (type.members.empty()) column += static_cast<int>(type.layout().columns().size());
  for (path.push_back(0); path.back() < type.members.size(); ++path.back()) {
    find_mixed(type.members[path.back()], path, column, paths, parts);
  }
  path.pop_back();
}

template <class Tree>
const Tree& part_at(const Tree& tree, std::span<const std::size_t> path) {
  return path.empty() ? tree : part_at(tree.members[path.front()], path.subspan(1));
}

class FoldCompiler {
 public:
  FoldCompiler(const Program& program, const FoldRequest& request,
               std::span<const Capture> captures)
      : program_(program),
        request_(request),
        captures_(captures),
        element_(StateType::of(request.element, v1::DTYPE_FLOAT64)) {}

  LeftFold run() {
    StateType& state = fold_.state = settled_state(v1::DTYPE_FLOAT64);
    const bool is_alike =
        !state.unmixed().has_tags() && are_alike(state.natural(), element_.natural());
    const bool is_vouched = request_.is_vouched && is_alike;
    if (state.has_tags() && (is_vouched || can_unmix())) state = state.unmixed();

    fold_.step = step(element_);
    if (!request_.init) fold_.start = start();
    if (request_.gives_array) fold_.finish = finish();
    if (is_vouched) {
      fold_.combine = element_ == state ? fold_.step : step(state);
    } else if (!state.has_tags()) {
      find_tree();
    }
    return std::move(fold_);
  }

 private:
  KernelPtr compile(const WriteKernel& write) {
    Compiled compiled = compile_with(program_, captures_, write);
    std::ranges::move(compiled.assumptions, std::back_inserter(fold_.assumptions));
    return compiled.kernel;
  }

  static Value call(Draft& draft, const StateType& state, const StateType& element) {
    const Value before = state.read(draft.context, draft.argument);
    return draft.call_block({before, element.read(draft.context, draft.argument)});
  }

  [[nodiscard]] StateType first_state(v1::Dtype real) const {
    return request_.init ? StateType::of(*request_.init, real)
                         : StateType::of(request_.element, real);
  }

  // The type that holds the first state and all that the block makes of it.
  StateType settled_state(v1::Dtype real) {
    const StateType element = StateType::of(request_.element, real);
    const bool may_be_unsigned = request_.init && !has_negative(*request_.init);
    StateType state = first_state(real);
    for (int round = 0; round < kMostRounds; ++round) {
      StateType wider;
      compile([&](Draft& draft) {
        wider = state;
        const Value next = call(draft, state, element);
        wider.widen(draft.context, next, real, may_be_unsigned);
        fold_.changes_members = state.has_changed_member(draft.context);
        if (fold_.changes_members) refuse_shared_arrays(draft.context, next);
        return std::nullopt;
      });
      if (wider == state) return state;
      state = std::move(wider);
    }
    throw CompileError(
        program_.functions.back().site,
        "the state of a fold must keep its form, but this block nests it ever deeper");
  }

  // A kernel for a proof is never run.
  KernelPtr step(const StateType& operand, bool is_for_proof = false) {
    const StateType element = operand;  // an Array's origin is the address of its type
    return compile([&](Draft& draft) {
      draft.context.is_for_proof = is_for_proof;
      fold_.state.write(draft.context, call(draft, fold_.state, element), draft.results);
      return fold_.state.layout();
    });
  }

  KernelPtr start() {
    return compile([&](Draft& draft) {
      fold_.state.write(draft.context, element_.read(draft.context, draft.argument), draft.results);
      return fold_.state.layout();
    });
  }

  // An array of float32 gives float32 wherever a map would.
  KernelPtr finish() {
    const std::vector<v1::Dtype> dtypes = request_.element.columns();
    const bool is_single = *std::ranges::max_element(dtypes) == v1::DTYPE_FLOAT32;
    ElementType type = (is_single ? settled_state(v1::DTYPE_FLOAT32) : fold_.state).natural();
    if (type == fold_.state.layout()) return nullptr;
    return compile([&](Draft& draft) {
      const Value state = fold_.state.read(draft.context, draft.argument);
      result_type(draft.context, state, nullptr);  // for its checks
      deliver(draft.context, state, type, draft.results);
      return type;
    });
  }

  ReadParameter parameters_of(const KernelPtr& kernel) {
    return [this, kernel,
            known = std::map<std::int64_t, std::int64_t>()](std::int64_t number) mutable {
      const Kernel::Parameter& parameter = kernel->parameters.at(number);
      const auto [entry, added] = known.try_emplace(number, parameter.read(captures_));
      if (added) fold_.assumptions.push_back({parameter, entry->second});
      return entry->second;
    };
  }

  // Whether a state that may be an Integer or a Float can just be a Float.
  bool can_unmix() {
    const StateType plain = fold_.state.unmixed();
    if (plain.has_tags()) return false;
    std::vector<Path> paths;
    std::vector<MixedPart> parts;
    Path path;
    int column = 0;
    find_mixed(fold_.state, path, column, paths, parts);
    fold_.assumed_init = request_.init;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (part_at(fold_.state, paths[i]).integer != v1::DTYPE_INT64) return false;
      // A block's own Integer is nearly always the 0 of `[sum, 0].max`.
      if (part_at(first_state(v1::DTYPE_FLOAT64), paths[i]).real == v1::DTYPE_FLOAT64) {
        parts[i].integer = 0;
      } else if (request_.init) {
        const std::int64_t first = part_at(*request_.init, paths[i]).bits;
        if (first < -kLargestExactFloat || first > kLargestExactFloat) return false;
        parts[i].integer = first;
      }
    }
    const KernelPtr probe = compile([&](Draft& draft) { return write_probe(draft, paths, parts); });
    return ignores_mixing(*probe, parts, parameters_of(probe));
  }

  // The kernel that ignores_mixing takes.
  ElementType write_probe(Draft& draft, const std::vector<Path>& paths,
                          const std::vector<MixedPart>& parts) const {
    Context& context = draft.context;
    Builder& builder = context.builder;
    int column = 0;
    const Value before = fold_.state.read(context, [&](v1::Dtype dtype) {
      const Id argument = draft.argument(dtype);
      const auto part = std::ranges::find(parts, column++ - 1, &MixedPart::tag_column);
      return part != parts.end() && part->integer ? builder.integer(*part->integer) : argument;
    });
    const Value after = draft.call_block({before, element_.read(context, draft.argument)});
    const StateType plain = fold_.state.unmixed();
    plain.write(context, after, draft.results);
    ElementType type{.members = {plain.layout()}};
    for (std::size_t i = 0; builder.reachable && i < parts.size(); ++i) {
      Value part = after;
      for (const std::size_t member : paths[i]) part = items_of(context, part).at(member);
      Id strays = part.is[kInteger];
      if (const auto only = parts[i].integer; only && part.may_be(kInteger)) {
        const Id is_it = context.integers.equal(part.integer, context.integers.constant(*only));
        strays = builder.both(strays, builder.invert(is_it));
      }
      draft.results.push_back(strays);
      type.members.push_back({v1::DTYPE_BOOL});
    }
    return type;
  }

  void find_tree() {
    const KernelPtr plain = step(element_, true);
    const KernelPtr guarded = with_guards(plain, false);
    const ReadParameter read_parameter = parameters_of(plain);
    if (const auto found = as_map_reduce(*plain, false, read_parameter)) {
      return use(*found, fold_.step);
    }
    if (compares_floats(plain->function)) {
      if (const auto found = as_map_reduce(*guarded, true, read_parameter)) {
        return use(*found, with_guards(fold_.step, false));
      }
    }
    if (element_ == fold_.state && is_associative(*guarded, read_parameter)) {
      fold_.combine = with_guards(fold_.step, true);
      fold_.is_guarded = fold_.combine != fold_.step;
    }
  }

  void use(const MapReduce& form, const KernelPtr& mapping) {
    const std::vector<v1::Dtype> dtypes = fold_.state.layout().columns();
    if (dtypes.size() == 1) fold_.operation = form.operations.front()->name;
    if (form.maps || element_ != fold_.state) fold_.leaf = with_state(*mapping, form, dtypes);
    const KernelPtr combine = compile([&](Draft& draft) {
      std::vector<Id> left;
      left.reserve(dtypes.size());
      for (const v1::Dtype dtype : dtypes) left.push_back(draft.argument(dtype));
      for (std::size_t i = 0; i < dtypes.size(); ++i) {
        draft.results.push_back(write_operation(draft.context.builder, *form.operations[i], left[i],
                                                draft.argument(dtypes[i])));
      }
      return fold_.state.layout();
    });
    fold_.combine = with_guards(combine, true);
    fold_.is_guarded = fold_.combine != combine;
  }

  static Id write_operation(Builder& builder, const Monoid& monoid, Id left, Id right) {
    const Id result = monoid.apply(builder, left, right);
    if (monoid.opcode == v1::OPCODE_MULTIPLY && builder.type_of(result) == v1::TYPE_FLOAT64) {
      // A part of a product may underflow although the product so far never does.
      const Id size = builder.apply(v1::OPCODE_ABSOLUTE, {result});
      const Id zero = builder.real(0);
      const Id has_zero = builder.any(builder.equal(left, zero), builder.equal(right, zero));
      const Id is_tiny = builder.less(size, builder.real(std::numeric_limits<double>::min()));
      builder.check(builder.both(is_tiny, builder.invert(has_zero)), v1::FAULT_KIND_NOT_FINITE);
    }
    return result;
  }

  // The step from the identities.
  static KernelPtr with_state(const Kernel& step, const MapReduce& form,
                              const std::vector<v1::Dtype>& dtypes) {
    auto leaf = std::make_shared<Kernel>(step);
    leaf->id = Kernel::next_id();
    const auto columns = static_cast<int>(dtypes.size());
    auto& arguments = *leaf->function.mutable_arguments();
    arguments.erase(arguments.begin(), arguments.begin() + columns);
    for (v1::Instruction& instruction : *leaf->function.mutable_body()) {
      if (instruction.opcode() != v1::OPCODE_ARGUMENT) continue;
      const std::int64_t number = instruction.immediate();
      instruction.set_immediate(number - columns);
      if (number >= columns) continue;
      instruction.set_opcode(v1::OPCODE_CONSTANT);
      instruction.set_immediate(form.operations[number]->identity(dtypes[number]).value_or(0));
    }
    return leaf;
  }

  const Program& program_;
  const FoldRequest& request_;
  std::span<const Capture> captures_;
  StateType element_;
  LeftFold fold_;
};

}  // namespace

LeftFold compile_fold(const Program& program, const FoldRequest& request,
                      std::span<const Capture> captures) {
  return FoldCompiler(program, request, captures).run();
}

}  // namespace pararuby::frontend
