#include "worker/daemon/data_folder.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <system_error>

#include "proto/dtypes.h"
#include "support/memory/records.h"
#include "support/npy/reader.h"
#include "worker/rpc/openssl.h"

namespace pararuby::daemon {
namespace {

namespace fs = std::filesystem;

std::string digest_of(const npy::Snapshot& file, const CallContext& caller) {
  const security::Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  const auto require = [](bool has_worked) {
    if (!has_worked) throw Error(ErrorKind::kInternal, "OpenSSL cannot compute a SHA-256 digest");
  };
  require(context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1);
  const npy::Snapshot::Use use(file);
  std::vector<std::byte> piece(wire::kPieceSize);
  for (std::int64_t done = 0; done < file.size(); done += std::ssize(piece)) {
    caller.throw_if_stopped();
    piece.resize(std::min(std::ssize(piece), file.size() - done));
    use.read(done, piece);
    require(EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1);
  }
  use.confirm();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  require(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  return {digest.begin(), digest.end()};
}

void require_range(std::int64_t begin, std::int64_t end, std::int64_t size) {
  if (begin >= 0 && begin <= end && end <= size) return;
  throw Error(ErrorKind::kInvalidRequest, std::to_string(begin) + "..." + std::to_string(end) +
                                              " is no range of a file of " + std::to_string(size));
}

}  // namespace

NewFile::NewFile(const std::string& path, const std::string& header)
    : header_(npy::parse_header(header)), file_(path) {
  const std::string plain = npy::write_header(header_.element, header_.shape);
  file_.append(std::as_bytes(std::span(plain)));
}

std::vector<std::size_t> NewFile::column_bytes(std::int64_t begin, std::int64_t end) const {
  require_range(begin, end, header_.size);
  std::vector<std::size_t> sizes;
  for (const npy::Field& column : header_.element.columns()) {
    sizes.push_back((end - begin) * traits_of(column.dtype).bytes);
  }
  return sizes;
}

void NewFile::write(std::int64_t begin, std::int64_t end, std::span<const Bytes> columns,
                    const CallContext& caller) {
  const std::lock_guard lock(mutex_);
  if (begin < written_ && end <= written_) return;
  if (begin != written_ || is_closed_) {
    if (header_.size == 0) return;
    throw Error(ErrorKind::kInvalidRequest, "a file's elements must be written in order");
  }
  const Bytes records = records_of(columns, end - begin);
  is_closed_ = true;  // it stays so if a write fails halfway
  file_.append(records.span());
  if (end == header_.size) file_.commit(caller);
  is_closed_ = end == header_.size;
  written_ = end;
}

DataFolder::DataFolder(const fs::path& folder) {
  std::error_code error;
  folder_ = fs::canonical(folder, error);
  if (!error && !fs::is_directory(folder_))
    error = std::make_error_code(std::errc::not_a_directory);
  if (error)
    throw Error(ErrorKind::kArgument, "--data-dir " + folder.string() + ": " + error.message());
}

v1::OpenFileReply DataFolder::open(const v1::OpenFileRequest& request,
                                   const CallContext& caller) const {
  const npy::Reader file(resolve(request.path()));
  v1::OpenFileReply reply;
  reply.set_stamp(file.snapshot().stamp());
  if (request.with_digest()) reply.set_digest(digest_of(file.snapshot(), caller));
  reply.set_header(npy::write_header(file.header().element, file.header().shape));
  reply.set_chunk_size(file.chunk_size());
  return reply;
}

Bytes DataFolder::read(const v1::ReadFileRequest& request, const CallContext& caller) const {
  const npy::Reader file(resolve(request.path()));
  if (file.snapshot().stamp() != request.stamp()) {
    throw Error(ErrorKind::kFormat, request.path() + " has been changed since it was loaded");
  }
  require_range(request.begin(), request.end(), file.header().size);
  if (request.column() >= file.columns().size() || request.begin() == request.end()) {
    throw Error(ErrorKind::kInvalidRequest, "the file has no such elements");
  }
  return file.read(request.column(), request.begin(), request.end(), caller);
}

// The name keeps a client from overwriting whatever else is in the folder.
std::shared_ptr<NewFile> DataFolder::create(const v1::CreateFileRequest& request) const {
  const std::string real = resolve(request.path());
  if (!real.ends_with(".npy")) {
    throw Error(ErrorKind::kArgument, "it saves only to files whose names end in .npy");
  }
  return std::make_shared<NewFile>(real, request.header());
}

// The result has no symbolic link in it. Nothing is said of a path until it is known to be inside.
std::string DataFolder::resolve(const std::string& path) const {
  const auto refuse = [] {
    throw Error(ErrorKind::kArgument,
                "a path must be relative to its --data-dir, and stay inside it");
  };
  const fs::path relative(path);
  if (path.empty() || path.find('\0') != std::string::npos || relative.is_absolute() ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    refuse();
  }
  fs::path real = folder_;
  for (const fs::path& name : relative) {
    if (name.empty() || name == ".") continue;
    real /= name;
    std::error_code error;
    if (!fs::is_symlink(real, error)) continue;
    real = fs::canonical(real, error);
    const auto rest = std::mismatch(folder_.begin(), folder_.end(), real.begin(), real.end());
    if (error || rest.first != folder_.end()) refuse();
  }
  return real;
}

}  // namespace pararuby::daemon
