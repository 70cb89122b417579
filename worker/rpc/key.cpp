#include "worker/rpc/key.h"

#include <fcntl.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "support/error.h"
#include "support/user_text.h"
#include "worker/rpc/openssl.h"

namespace pararuby::security {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestKeyFile = 65536;

using File = Owned<std::FILE, std::fclose>;

[[noreturn]] void fail(const std::string& message) {
  // The queue belongs to the thread, which Ruby's own OpenSSL library may use next.
  ERR_clear_error();
  throw Error(ErrorKind::kAuthentication, message);
}

[[noreturn]] void fail_to(const std::string& verb, const fs::path& file, int error) {
  fail("cannot " + verb + " the key file " + file.string() + ": " +
       std::generic_category().message(error));
}

[[noreturn]] void fail_as_damaged(const fs::path& file, const std::string& cause) {
  fail("the key file " + file.string() + " is damaged: " + cause +
       "; copy it again, or remove it and run `pararuby keygen`");
}

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return trimmed(value == nullptr ? "" : value);
}

fs::path home_folder() {
  if (fs::path home = from_environment("HOME"); !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) fail("there is no home folder for the key file; set PARARUBY_KEY");
  return found->pw_dir;
}

std::string private_key_to_pem(EVP_PKEY* key) {
  const Buffer buffer(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey(buffer.get(), key, nullptr, nullptr, 0, nullptr, nullptr);
  return contents(buffer.get());
}

bool add_extension(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

// The dates span all time, so that neither age nor a wrong clock can stop a cluster.
bool fill_certificate(X509* certificate, EVP_PKEY* key) {
  X509_NAME* name = X509_get_subject_name(certificate);
  const auto* text = reinterpret_cast<const unsigned char*>(kCertificateName);
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1 &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, text, -1, -1, 0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 && X509_set_pubkey(certificate, key) == 1 &&
         add_extension(certificate, NID_basic_constraints, "critical,CA:TRUE") &&
         add_extension(certificate, NID_subject_alt_name, std::string("DNS:") + kCertificateName) &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

std::string generate_key_text() {
  const PrivateKey key(EVP_EC_gen("P-256"));
  const Certificate certificate(X509_new());
  if (!key || !certificate || !fill_certificate(certificate.get(), key.get())) {
    fail("OpenSSL could not make a P-256 key");
  }
  return private_key_to_pem(key.get()) + to_pem(certificate.get());
}

void create_private_folders(const fs::path& folder) {
  std::error_code ignored;  // creating the file will meet the same trouble and report it
  if (!folder.has_relative_path() || fs::exists(folder, ignored)) return;
  create_private_folders(folder.parent_path());
  mkdir(folder.c_str(), S_IRWXU);
}

// These two return 0 or an error number.
int write_and_close(int descriptor, const std::string& text) {
  errno = ENOSPC;  // a short write sets none
  const bool written =
      fchmod(descriptor, S_IRUSR | S_IWUSR) == 0 &&
      write(descriptor, text.data(), text.size()) == static_cast<ssize_t>(text.size()) &&
      fsync(descriptor) == 0;
  const int error = written ? 0 : errno;
  close(descriptor);
  return error;
}

// NFS has only the first way, and file systems without hard links have only the second.
int publish_unless_present(const std::string& draft, const fs::path& file) {
  if (link(draft.c_str(), file.c_str()) == 0) return 0;
  if (errno == EEXIST) return EEXIST;
  const int result = renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, file.c_str(), RENAME_NOREPLACE);
  return result == 0 ? 0 : errno;
}

std::string read_text(const fs::path& file) {
  const File stream(std::fopen(file.c_str(), "re"));
  if (!stream) fail_to("read", file, errno);
  std::string text(kLargestKeyFile, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), stream.get()));
  if (std::ferror(stream.get()) != 0) fail_to("read", file, errno);
  return text;
}

// Kubernetes and systemd hand a secret over as root's file, which the service reads through the
// group's bits. So those are refused only on a user's own file, which is where a umask leaves them.
void check_private(const fs::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) fail_to("read", file, errno);
  const bool is_own = status.st_uid != 0 && status.st_uid == geteuid();
  if ((status.st_mode & (is_own ? S_IRWXG | S_IRWXO : S_IRWXO)) == 0) return;
  fail("other users have access to the key file " + file.string() + "; run `chmod 600 " +
       file.string() + "`, or mount a container's secret with mode 0440");
}

// Without this, OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

fs::path expand_home(const fs::path& path) {
  return with_home(path.native(), from_environment("HOME"));
}

fs::path default_key_file() {
  if (fs::path file = from_environment("PARARUBY_KEY"); !file.empty()) return expand_home(file);
  const fs::path folder = from_environment("XDG_CONFIG_HOME");
  return (folder.is_absolute() ? folder : home_folder() / ".config") / "pararuby" / "cluster.pem";
}

bool create_key_file(const fs::path& file) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(file, ignored))) return false;

  const std::string text = generate_key_text();
  create_private_folders(file.parent_path());
  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) fail_to("create", file, errno);
  int error = write_and_close(descriptor, text);
  if (error == 0) error = publish_unless_present(draft, file);
  unlink(draft.c_str());
  if (error != 0 && error != EEXIST) fail_to("create", file, error);
  return error == 0;
}

Key read_key_file(const fs::path& file) {
  Key key = parse_key(read_text(file), file);
  check_private(file);
  return key;
}

Key parse_key(const std::string& text, const fs::path& file) {
  const auto from_start = [&] {
    return Buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  };

  const PrivateKey key(
      PEM_read_bio_PrivateKey(from_start().get(), nullptr, no_passphrase, nullptr));
  if (!key) fail_as_damaged(file, "it has no readable private key");
  const Certificate certificate(
      PEM_read_bio_X509(from_start().get(), nullptr, no_passphrase, nullptr));
  if (!certificate) fail_as_damaged(file, "it has no readable certificate");

  const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> check(EVP_PKEY_CTX_new(key.get(), nullptr));
  if (EVP_PKEY_pairwise_check(check.get()) != 1 || X509_verify(certificate.get(), key.get()) != 1 ||
      X509_check_private_key(certificate.get(), key.get()) != 1) {
    fail_as_damaged(file, "its certificate and private key do not belong together");
  }
  if (X509_check_host(certificate.get(), kCertificateName, 0, 0, nullptr) != 1) {
    fail_as_damaged(file, std::string("its certificate is not for the name ") + kCertificateName);
  }
  return {private_key_to_pem(key.get()), to_pem(certificate.get()), file};
}

}  // namespace pararuby::security
