#include "test/cuda_driver/image.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>

#include "support/files.h"
#include "test/cuda_driver/simulator.h"

// The loader's way to a library's thread-local variables. It takes their id and an offset.
extern "C" void* __tls_get_addr(const std::size_t* id_and_offset);

namespace simulator {
namespace {

void* load_library(const std::string& bytes) {
  // The loader takes two files of one name for the same library.
  static std::atomic<long> count = 0;
  pararuby::WorkFolder folder({std::filesystem::temp_directory_path()});
  const std::string file = folder.add_file("image" + std::to_string(++count), bytes);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw refusal(dlerror());
  return library;
}

// The host's compiler mangles names as NVRTC does. A static kernel has none that the loader knows.
std::string lowered_name(const Entry& entry, std::size_t position) {
  Dl_info symbol{};
  void* address = reinterpret_cast<void*>(entry.kernel);
  const bool named = dladdr(address, &symbol) != 0 && symbol.dli_saddr == address;
  return named ? symbol.dli_sname : "static_kernel_" + std::to_string(position);
}

}  // namespace

Image::Image(const std::string& bytes)
    : library_(load_library(bytes), &dlclose),
      exports_(static_cast<const Exports*>(dlsym(library_.get(), "simulator_module"))) {
  if (exports_ == nullptr) throw refusal("the image is not one of the test driver's");
  for (const Entry* entry = exports_->entries; entry->kernel != nullptr; ++entry) {
    Kernel kernel{lowered_name(*entry, kernels_.size()), entry->call, {}};
    for (const auto* size = entry->parameter_sizes; *size != 0; ++size) {
      kernel.parameter_sizes.push_back(*size);
    }
    kernels_.push_back(std::move(kernel));
  }
  read_segments();
}

void Image::read_segments() {
  Dl_info library{};
  dladdr(exports_, &library);
  variables_.begin = address_of(library.dli_fbase);
  const auto* header = static_cast<const Elf64_Ehdr*>(library.dli_fbase);
  const auto* first =
      static_cast<const Elf64_Phdr*>(pointer_to(variables_.begin + header->e_phoff));
  for (const Elf64_Phdr& segment : std::span(first, header->e_phnum)) {
    if (segment.p_type == PT_TLS) static_shared_bytes_ = segment.p_memsz;
    if (segment.p_type == PT_LOAD) variables_.size = segment.p_vaddr + segment.p_memsz;
  }
  dlinfo(library_.get(), RTLD_DI_TLS_MODID, &thread_storage_id_);
}

Range Image::static_shared() const {
  if (static_shared_bytes_ == 0) return {};
  const std::array<std::size_t, 2> start{thread_storage_id_, 0};
  return {address_of(__tls_get_addr(start.data())), static_shared_bytes_};
}

}  // namespace simulator
