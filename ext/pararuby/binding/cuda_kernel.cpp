#include "ext/pararuby/binding/cuda_kernel.h"

#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/values.h"
#include "ext/pararuby/graph/raw.h"
#include "worker/interface/raw_kernel.h"

namespace pararuby::binding {
namespace {

v1::RawKernel kernel_from_ruby(VALUE source, VALUE name) {
  v1::RawKernel kernel;
  kernel.set_source(string_from_ruby(source));
  kernel.set_name(string_from_ruby(name));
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
    argument.set_unsuitable(string_from_ruby(value));
  } else {
    graph::NodePtr node = array_from_ruby(value).node;
    argument.mutable_array()->set_dtype(node->type().dtype);
    return node;
  }
  return nullptr;
}

graph::RawCall call_from_ruby(VALUE source, VALUE name, VALUE arguments) {
  graph::RawCall call;
  *call.task.mutable_kernel() = kernel_from_ruby(source, name);
  for (long position = 0; position < length_of(arguments); ++position) {
    call.nodes.push_back(
        read_argument(rb_ary_entry(arguments, position), *call.task.add_arguments()));
  }
  return call;
}

std::vector<graph::RawOutcome::Output> run_call(const graph::RawCall& call, VALUE context) {
  graph::RawOutcome outcome;
  run_job(context, [&](const cluster::Job& job) { outcome = graph::run_raw(call, job); });
  if (outcome.compile_log.empty()) return std::move(outcome.outputs);
  throw RubyError(library_constant("CompileError"), "the CUDA kernel " + call.task.kernel().name() +
                                                        " does not compile:\n" +
                                                        outcome.compile_log);
}

VALUE check_kernel(VALUE /*self*/, VALUE source, VALUE name) {
  return guard([&] {
    raw::check_kernel(kernel_from_ruby(source, name));
    return Qnil;
  });
}

VALUE launch_kernel(VALUE /*self*/, VALUE source, VALUE name, VALUE arguments, VALUE grid,
                    VALUE block, VALUE shared_bytes, VALUE context) {
  return guard([&] {
    graph::RawCall call = call_from_ruby(source, name, arguments);
    v1::RawTask::Launch& launch = *call.task.mutable_launch();
    for (const std::int64_t length : integers_from_ruby(grid)) launch.add_grid(length);
    for (const std::int64_t length : integers_from_ruby(block)) launch.add_block(length);
    launch.set_shared_bytes(integer_from_ruby(shared_bytes));
    return list_to_ruby(run_call(call, context), [&](const graph::RawOutcome::Output& output) {
      const VALUE original = rb_ary_entry(arguments, static_cast<long>(output.argument));
      return array_to_ruby({output.node, array_from_ruby(original).shape});
    });
  });
}

VALUE tabulate_kernel(VALUE /*self*/, VALUE source, VALUE name, VALUE arguments, VALUE shape,
                      VALUE dtype, VALUE block, VALUE context) {
  return guard([&] {
    graph::RawCall call = call_from_ruby(source, name, arguments);
    call.shape = integers_from_ruby(shape);
    v1::RawTask::Tabulate& tabulate = *call.task.mutable_tabulate();
    tabulate.set_dtype(dtype_from_ruby(dtype).dtype);
    tabulate.set_end(graph::size_of(call.shape));
    tabulate.set_block(integer_from_ruby(block));
    return array_to_ruby({run_call(call, context).front().node, call.shape});
  });
}

}  // namespace

void define_cuda_kernel(VALUE native) {
  rb_define_singleton_method(native, "check_kernel", check_kernel, 2);
  rb_define_singleton_method(native, "launch_kernel", launch_kernel, 7);
  rb_define_singleton_method(native, "tabulate_kernel", tabulate_kernel, 7);
}

}  // namespace pararuby::binding
