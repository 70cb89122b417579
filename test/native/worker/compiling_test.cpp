#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "support/disk_cache.h"
#include "support/files.h"
#include "support/process.h"
#include "test/native/worker/harness.h"

namespace pararuby::test {
namespace {

namespace fs = std::filesystem;

Stage answer_stage() {
  return store_stage([](Builder& b) { return Values{b.integer(42)}; });
}

// How often a new engine runs the compiler to give the right answer.
unsigned compilations_with(const std::vector<std::string>& environment) {
  Client client(settings_with(environment), {1, 1});
  const TaskResult result = client.run(answer_stage(), task_of(1));
  EXPECT_EQ(client.fetch(result.chunks(0), 1), Words{42});
  return result.compilations();
}

std::string failure_with(const std::vector<std::string>& environment) {
  return error_from(ErrorKind::kDevice, [&] { compilations_with(environment); });
}

std::string cache_in(const fs::path& folder) { return "PARARUBY_CACHE_DIR=" + folder.string(); }

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

// The setting that makes a shell script the compiler.
std::string compiler_that_does(const std::string& commands) {
  const fs::path script = new_folder() / "compiler";
  write_file(script, "#!/bin/sh\n" + commands + "\n");
  fs::permissions(script, fs::perms::owner_all);
  return "PARARUBY_CXX=" + script.string();
}

TEST(Compiling, StagesThatDifferOnlyInSitesShareAKernelButNotTheirFaults) {
  Client client(settings_with({cache_in("/dev/null/nowhere")}));
  Stage stage = store_stage([](Builder& b) {
    return Values{b.op(OPCODE_ADD, {b.index(), b.integer(kMax)})};
  });
  EXPECT_EQ(client.run(stage, task_of(2)).compilations(), 1U);
  stage.mutable_element()->mutable_body(2)->set_site(5);
  const TaskResult result = client.run(stage, task_of(2));
  EXPECT_EQ(result.compilations(), 0U);
  EXPECT_EQ(result.fault().site(), 5U);
}

TEST(Compiling, ACompilerThatNeverEndsIsStopped) {
  try {
    run_process({"/bin/sleep", "1000"}, {}, "/dev/null", {}, std::chrono::seconds(0));
    ADD_FAILURE() << "it was not stopped";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kDevice);
    EXPECT_NE(std::string(error.what()).find("was stopped after 0 s"), std::string::npos);
  }
}

TEST(Compiling, ADamagedCacheCostsOneRecompile) {
  const fs::path folder = new_folder();
  EXPECT_EQ(compilations_with({cache_in(folder)}), 1U);
  EXPECT_EQ(compilations_with({cache_in(folder)}), 0U);
  const fs::path entry = files_in(folder).at(0);
  fs::resize_file(entry, fs::file_size(entry) / 2);
  EXPECT_EQ(compilations_with({cache_in(folder)}), 1U);
  EXPECT_EQ(compilations_with({cache_in(folder)}), 0U);
}

TEST(Compiling, AnotherCompilerMissesTheCache) {
  const std::string cache = cache_in(new_folder());
  const std::string real = settings_with().find_compiler();
  EXPECT_EQ(compilations_with({cache}), 1U);
  EXPECT_EQ(compilations_with({cache, compiler_that_does("exec " + real + " \"$@\"")}), 1U);
}

TEST(Compiling, WhatIsMissingIsNamedWithTheFix) {
  const std::string empty_path = "PATH=" + new_folder().string();
  EXPECT_TRUE(mentions(failure_with({empty_path, "PARARUBY_CXX="}), "apt install g++"));
  EXPECT_TRUE(mentions(failure_with({"PARARUBY_CXX=no-such-compiler"}),
                       "\"no-such-compiler\" that PARARUBY_CXX names"));
  EXPECT_TRUE(
      mentions(failure_with({compiler_that_does("echo out of ink; exit 1")}), "out of ink"));
  EXPECT_TRUE(mentions(failure_with({"PARARUBY_SIMD=mmx"}), "is no instruction set"));

  cpu::Settings settings = settings_with({"PARARUBY_SIMD=avx512"});
  settings.choices.front().runs_here = false;
  EXPECT_TRUE(mentions(
      error_from(ErrorKind::kDevice, [&] { Client(settings).run(answer_stage(), task_of(1)); }),
      "this processor lacks"));
}

TEST(Compiling, SurvivesAHostThatIgnoresSigchld) {
  const auto previous = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(compilations_with({cache_in(new_folder())}), 1U);
  EXPECT_TRUE(
      mentions(failure_with({compiler_that_does("echo out of ink; exit 1")}), "out of ink"));
  std::signal(SIGCHLD, previous);
}

TEST(Compiling, SurvivesAHostThatReapsEveryChild) {
  const std::jthread reaper([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (wait(nullptr) < 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  EXPECT_EQ(compilations_with({cache_in(new_folder())}), 1U);
}

TEST(Compiling, CanBeCancelledAndLeavesNothingBehind) {
  const fs::path temporary = new_folder();
  const fs::path started = new_folder() / "started";
  Client client(settings_with({"TMPDIR=" + temporary.string(),
                               compiler_that_does("touch " + started.string() + "; sleep 600")}));
  std::jthread thread([&](const std::stop_token& stop) {
    error_from(ErrorKind::kCancelled, [&] { client.run(answer_stage(), task_of(1), {stop}); });
  });
  while (!fs::exists(started)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  thread.request_stop();
  thread.join();
  EXPECT_TRUE(fs::is_empty(temporary));
}

TEST(DiskCache, NoticesAnyChangedByte) {
  const fs::path folder = new_folder();
  const DiskCache cache(folder);
  cache.add("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
  EXPECT_EQ(cache.find("other"), std::nullopt);

  const fs::path entry = files_in(folder).at(0);
  const std::string sound = read_file(entry).value_or("");
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string damaged = sound;
    damaged[i] ^= 1;
    write_file(entry, damaged);
    EXPECT_EQ(cache.find("key"), std::nullopt) << i;
  }
}

TEST(DiskCache, IsPrivateAndDistrustsWhatOthersCouldWrite) {
  const fs::path folder = new_folder() / "made";
  const DiskCache cache(folder);
  cache.add("key", "value");
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  for (const fs::path& path : {files_in(folder).at(0), folder / "kernels"}) {
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_EQ(cache.find("key"), std::nullopt);
    fs::permissions(path, fs::perms::others_write, fs::perm_options::remove);
    EXPECT_EQ(cache.find("key"), "value");
  }
}

TEST(DiskCache, StaysWithinItsCapacity) {
  constexpr std::uintmax_t kCapacity = 100'000;
  const fs::path folder = new_folder();
  const DiskCache cache(folder, kCapacity);
  for (int i = 0; i < 400; ++i) cache.add(std::to_string(i), std::string(1000, 'x'));
  std::uintmax_t total = 0;
  for (const fs::path& file : files_in(folder)) total += fs::file_size(file);
  EXPECT_LE(total, kCapacity);
  EXPECT_GT(total, kCapacity / 2);
}

}  // namespace
}  // namespace pararuby::test
