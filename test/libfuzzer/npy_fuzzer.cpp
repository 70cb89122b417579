// Whatever a file holds, the .npy reader refuses it as kFormat or reads it consistently.

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

#include "proto/dtypes.h"
#include "support/npy/reader.h"

namespace pararuby::fuzz {
namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "expected %s\n", what);
  std::abort();
}

std::string path_holding(const std::uint8_t* data, std::size_t size) {
  static const npy::Descriptor file(memfd_create("input.npy", MFD_CLOEXEC));
  expect(ftruncate(file.number(), 0) == 0 &&
             pwrite(file.number(), data, size, 0) == static_cast<ssize_t>(size),
         "to write the input");
  return "/proc/self/fd/" + std::to_string(file.number());
}

// The ends of the range come from the input, so that the fuzzer can steer them.
void check_column(const npy::Reader& reader, std::size_t column, std::uint8_t from,
                  std::uint8_t to) {
  const std::int64_t size = reader.header().size;
  const std::size_t entry = traits_of(reader.columns()[column].dtype).bytes;
  const Bytes whole = reader.read(column, 0, size, {});
  expect(whole.size == size * entry, "an entry for each element");

  const std::int64_t begin = size * std::min(from, to) / 255;
  const std::int64_t end = size * std::max(from, to) / 255;
  const Bytes part = reader.read(column, begin, end, {});
  expect(
      part.size == (end - begin) * entry && std::equal(part.data.get(), part.data.get() + part.size,
                                                       whole.data.get() + begin * entry),
      "a stretch to equal that part of the whole");
}

void check_saving(const npy::Header& header) {
  const npy::Header saved = npy::parse_header(npy::write_header(header.element, header.shape));
  const auto same_dtype = [](const auto& a, const auto& b) { return a.dtype == b.dtype; };
  const auto before = header.element.columns();
  const auto after = saved.element.columns();
  expect(saved.shape == header.shape &&
             std::equal(before.begin(), before.end(), after.begin(), after.end(), same_dtype),
         "the shape and dtypes to survive saving");
}

void try_file(const std::uint8_t* data, std::size_t size) {
  std::optional<npy::Reader> reader;
  try {
    reader.emplace(path_holding(data, size));
  } catch (const Error& error) {
    const std::string message = error.what();
    expect(error.kind() == ErrorKind::kFormat, "a FormatError");
    expect(std::all_of(message.begin(), message.end(), [](char c) { return c >= ' ' && c <= '~'; }),
           "a printable message");
    return;
  }
  expect(reader->chunk_size() > 0, "chunks that hold something");
  check_saving(reader->header());
  for (std::size_t column = 0; column < reader->columns().size(); ++column) {
    check_column(*reader, column, data[size - 1], data[size - 2]);
  }
}

}  // namespace
}  // namespace pararuby::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pararuby::fuzz::try_file(data, size);
  return 0;
}
