#include "test/native/worker/harness.h"

#include <array>

#include "support/files.h"
#include "worker/cpu/cpu_device.h"

namespace pararuby::test {

std::filesystem::path new_folder() {
  static const WorkFolder root({std::filesystem::temp_directory_path()});
  static int count = 0;
  std::filesystem::path folder = root.path() / std::to_string(++count);
  std::filesystem::create_directory(folder);
  return folder;
}

cpu::Settings settings_with(const std::vector<std::string>& entries) {
  cpu::Settings settings = cpu::Settings::from_environment();
  if (settings.variable("PARARUBY_CACHE_DIR").empty()) {
    static const std::string cache = new_folder();  // not the user's own
    settings.environment.insert(settings.environment.begin(), "PARARUBY_CACHE_DIR=" + cache);
  }
  for (const std::string& entry : entries) {
    const std::string prefix = entry.substr(0, entry.find('=') + 1);
    std::erase_if(settings.environment,
                  [&](const std::string& old) { return old.starts_with(prefix); });
    settings.environment.push_back(entry);
  }
  return settings;
}

bool Toolchain::is_emulated() const {
  return instruction_set == "avx512" && !cpu::instruction_sets().front().runs_here;
}

std::string Toolchain::name() const {
  return instruction_set + (is_emulated() ? "_emulated_" : "_") +
         (compiler == "g++" ? "gcc" : "clang");
}

cpu::Settings Toolchain::settings() const {
  cpu::Settings settings =
      settings_with({"PARARUBY_SIMD=" + instruction_set, "PARARUBY_CXX=" + compiler});
  if (is_emulated()) {
    const auto header = std::filesystem::path(__FILE__).replace_filename("avx512_emulation.h");
    settings.choices = {{"avx512", 8, {"-include", header}, "", true}};
  }
  return settings;
}

std::vector<Toolchain> toolchains() {
  std::vector<Toolchain> found;
  for (const std::string compiler : {"g++", "clang++"}) {
    cpu::Settings probe = cpu::Settings::from_environment();
    probe.environment.insert(probe.environment.begin(), "PARARUBY_CXX=" + compiler);
    try {
      static_cast<void>(probe.find_compiler());
    } catch (const Error&) {
      continue;
    }
    for (const cpu::InstructionSet& choice : probe.choices) {
      if (choice.runs_here || choice.name == "avx512") found.push_back({choice.name, compiler});
    }
  }
  return found;
}

Client::Client(const cpu::Settings& settings, const std::vector<unsigned>& threads) {
  const auto builder = std::make_shared<cpu::Builder>(settings);
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(threads.size());
  for (const unsigned count : threads) devices.push_back(cpu::create_device(count, builder));
  engine_ = create_engine(std::move(devices));
  worker_ = engine_->open_worker();
}

Value after_a_while(Builder& b, Value turns, Value value) {
  const Values last = b.repeat(
      {b.integer(0), value},
      [&](const Values& v) {
        return b.op(OPCODE_LESS, {v[0], turns});
      },
      [&](const Values& v) {
        return Values{b.op(OPCODE_ADD, {v[0], b.integer(1)}), v[1]};
      });
  return last[1];
}

Task task_over(Word begin, Word end, Word array_size, const Words& parameters) {
  Task task;
  task.set_begin(begin);
  task.set_end(end);
  task.set_array_size(array_size);
  task.mutable_parameters()->Add(parameters.begin(), parameters.end());
  return task;
}

Stage store_stage(const std::function<Values(Builder&)>& body, int parameters) {
  constexpr std::array kWidest{DTYPE_UNSPECIFIED, DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT32,
                               DTYPE_FLOAT64};
  Stage stage;
  for (int i = 0; i < parameters; ++i) stage.add_parameters(TYPE_INTEGER);
  Builder element(stage.mutable_element());
  element.give(body(element));
  Stage::Store& store = *stage.mutable_store();
  for (const int type : stage.element().results()) store.add_outputs(kWidest.at(type));
  return stage;
}

std::string error_from(ErrorKind kind, const std::function<void()>& code) {
  try {
    code();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

}  // namespace pararuby::test
