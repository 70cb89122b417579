// The compiler of the prebuilt gem: Clang's front end, its x86 back end and lld in one program. It
// takes Clang's command line, so the engine runs it as it would the host's compiler. It has no
// headers, and no library but the libgcc.a beside it.
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Driver/Tool.h>
#include <clang/Frontend/CompilerInstance.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <cstdlib>
#include <string>
#include <vector>

LLD_HAS_DRIVER(elf)

namespace {

using Arguments = llvm::ArrayRef<const char*>;

// The compiler is never destroyed, since the process is about to end.
bool compile(Arguments arguments, clang::DiagnosticsEngine& diagnostics) {
  static auto* const compiler = new clang::CompilerInstance;
  if (!clang::CompilerInvocation::CreateFromArgs(compiler->getInvocation(), arguments.drop_front(),
                                                 diagnostics)) {
    return false;
  }
  std::vector<const char*> options{"pararuby-clang"};
  for (const std::string& option : compiler->getFrontendOpts().LLVMArgs) {
    options.push_back(option.c_str());
  }
  llvm::cl::ParseCommandLineOptions(static_cast<int>(options.size()), options.data());
  compiler->createDiagnostics();
  static auto* const action = new clang::EmitObjAction;
  return compiler->ExecuteAction(*action);
}

bool link(Arguments arguments, const std::string& own_folder) {
  std::vector<const char*> command{"ld.lld", "--threads=1", "-L", own_folder.c_str()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return lld::elf::link(command, llvm::outs(), llvm::errs(), false, false);
}

bool run(Arguments arguments) {
  const std::string program =
      llvm::sys::fs::getMainExecutable(arguments[0], reinterpret_cast<void*>(&run));
  // The driver sees no files, so what the host has installed cannot change a kernel.
  const auto no_files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();

  const auto diagnostics = clang::CompilerInstance::createDiagnostics(new clang::DiagnosticOptions);
  clang::driver::Driver driver(program, "x86_64-unknown-linux-gnu", *diagnostics, "pararuby-clang",
                               no_files);
  driver.setCheckInputsExist(false);
  const std::unique_ptr<clang::driver::Compilation> compilation(driver.BuildCompilation(arguments));
  if (diagnostics->hasErrorOccurred()) return false;

  return llvm::all_of(compilation->getJobs(), [&](const clang::driver::Command& job) {
    return job.getCreator().isLinkJob()
               ? link(job.getArguments(), llvm::sys::path::parent_path(program).str())
               : compile(job.getArguments(), *diagnostics);
  });
}

}  // namespace

int main(int count, const char** arguments) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  const bool succeeded = run(Arguments(arguments, count));
  llvm::outs().flush();
  std::_Exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}
