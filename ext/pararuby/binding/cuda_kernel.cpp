// The calls behind CudaKernel.
#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/graph/raw.h"
#include "worker/interface/raw_kernel.h"

namespace pararuby::binding {
namespace {

v1::RawKernel kernel_of(const std::string& source, const std::string& name) {
  v1::RawKernel kernel;
  kernel.set_source(source);
  kernel.set_name(name);
  return kernel;
}

// Gives its node, if it is an array. A String describes a value that no parameter takes.
graph::NodePtr read_argument(VALUE value, v1::RawArgument& argument) {
  if (value == Qtrue || value == Qfalse) {
    argument.set_truth(value == Qtrue);
  } else if (RB_FLOAT_TYPE_P(value)) {
    argument.set_real(RFLOAT_VALUE(value));
  } else if (RB_INTEGER_TYPE_P(value)) {
    const __int128 integer = wide_integer_from_ruby(value).value();
    argument.mutable_integer()->set_negative(integer < 0);
    argument.mutable_integer()->set_magnitude(integer < 0 ? -integer : integer);
  } else if (RB_TYPE_P(value, T_STRING)) {
    argument.set_unsuitable(from_ruby<std::string>(value));
  } else {
    graph::NodePtr node = from_ruby<graph::NodePtr>(value);
    argument.mutable_array()->set_dtype(node->type().dtype);
    return node;
  }
  return nullptr;
}

graph::RawCall call_of(const std::string& source, const std::string& name, VALUE arguments) {
  graph::RawCall call;
  *call.task.mutable_kernel() = kernel_of(source, name);
  for (long position = 0; position < length_of(arguments); ++position) {
    call.nodes.push_back(
        read_argument(rb_ary_entry(arguments, position), *call.task.add_arguments()));
  }
  return call;
}

std::vector<graph::RawOutcome::Output> run_call(const graph::RawCall& call, VALUE context) {
  graph::RawOutcome outcome =
      job_result(context, [&](const cluster::Job& job) { return graph::run_raw(call, job); });
  if (outcome.compile_log.empty()) return std::move(outcome.outputs);
  throw RubyError(library_constant("CompileError"), "the CUDA kernel " + call.task.kernel().name() +
                                                        " does not compile:\n" +
                                                        outcome.compile_log);
}

void check_kernel(const std::string& source, const std::string& name) {
  raw::check_kernel(kernel_of(source, name));
}

VALUE launch_kernel(const std::string& source, const std::string& name, VALUE arguments,
                    const graph::Shape& grid, const graph::Shape& block, std::int64_t shared_bytes,
                    VALUE context) {
  graph::RawCall call = call_of(source, name, arguments);
  v1::RawTask::Launch& launch = *call.task.mutable_launch();
  launch.mutable_grid()->Add(grid.begin(), grid.end());
  launch.mutable_block()->Add(block.begin(), block.end());
  launch.set_shared_bytes(shared_bytes);
  return list_to_ruby(run_call(call, context), [&](const graph::RawOutcome::Output& output) {
    const VALUE original = rb_ary_entry(arguments, static_cast<long>(output.argument));
    return to_ruby(Array{output.node, from_ruby<Array>(original).shape});
  });
}

Array tabulate_kernel(const std::string& source, const std::string& name, VALUE arguments,
                      const graph::Shape& shape, const frontend::ElementType& type,
                      std::int64_t block, VALUE context) {
  graph::RawCall call = call_of(source, name, arguments);
  call.shape = shape;
  v1::RawTask::Tabulate& tabulate = *call.task.mutable_tabulate();
  tabulate.set_dtype(type.dtype);
  tabulate.set_end(graph::size_of(shape));
  tabulate.set_block(block);
  return {run_call(call, context).front().node, shape};
}

}  // namespace

void define_cuda_kernel(VALUE native) {
  define_function<check_kernel>(native, "check_kernel");
  define_function<launch_kernel>(native, "launch_kernel");
  define_function<tabulate_kernel>(native, "tabulate_kernel");
}

}  // namespace pararuby::binding
