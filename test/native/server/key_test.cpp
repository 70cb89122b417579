#include "worker/rpc/key.h"

#include <fstream>
#include <vector>

#include "test/native/server/support.h"

namespace pararuby::daemon {
namespace {

namespace fs = std::filesystem;
using security::create_key_file;
using security::Key;
using security::read_key_file;

class KeyFile : public testing::Test {
 protected:
  Key new_key(const std::string& name) {
    create_key_file(folder_.path() / name);
    return read_key_file(folder_.path() / name);
  }

  Key read_from(const std::string& text) {
    std::ofstream(file_) << text;
    fs::permissions(file_, fs::perms::owner_read | fs::perms::owner_write);
    return read_key_file(file_);
  }

  TemporaryFolder folder_;
  fs::path file_ = folder_.path() / "cluster.pem";
};

TEST_F(KeyFile, IsPrivateAndSoAreItsNewFolders) {
  const fs::path file = folder_.path() / "a" / "b" / "cluster.pem";
  ASSERT_TRUE(create_key_file(file));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(folder_.path() / "a").permissions(), fs::perms::owner_all);
}

TEST_F(KeyFile, OneOfManyRacersWinsAndAllReadItsKey) {
  std::atomic<int> winners = 0;
  std::vector<std::string> certificates(8);
  {
    std::vector<std::jthread> racers;
    racers.reserve(certificates.size());
    for (std::string& certificate : certificates) {
      racers.emplace_back([&] {
        winners += create_key_file(file_) ? 1 : 0;
        certificate = read_key_file(file_).certificate;
      });
    }
  }
  EXPECT_EQ(winners, 1);
  for (const std::string& certificate : certificates) EXPECT_EQ(certificate, certificates[0]);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
}

TEST_F(KeyFile, SurvivesCommentsReorderingAndWindowsLineEndings) {
  const Key key = new_key("first.pem");
  std::string text;
  for (const char letter : "# our cluster\n" + key.certificate + key.private_key) {
    if (letter == '\n') text += '\r';
    text += letter;
  }
  EXPECT_EQ(read_from(text).certificate, key.certificate);
}

TEST_F(KeyFile, DamageIsNamed) {
  const Key key = new_key("first.pem");
  const Key other = new_key("second.pem");
  const auto is_refused = [&](const std::string& text, const std::string& cause) {
    return throws(ErrorKind::kAuthentication, file_.string() + " is damaged: " + cause,
                  [&] { read_from(text); });
  };
  EXPECT_TRUE(is_refused("", "it has no readable private key"));
  EXPECT_TRUE(is_refused(key.certificate, "it has no readable private key"));
  EXPECT_TRUE(is_refused(key.private_key + key.certificate.substr(0, 200),
                         "it has no readable certificate"));
  EXPECT_TRUE(
      is_refused(key.private_key + other.certificate, "its certificate and private key do not"));
  EXPECT_FALSE(create_key_file(file_));
}

TEST_F(KeyFile, TroubleWithThePathIsNamed) {
  constexpr ErrorKind kKind = ErrorKind::kAuthentication;
  EXPECT_TRUE(throws(kKind, "No such file", [&] { read_key_file(file_); }));
  EXPECT_TRUE(throws(kKind, "Is a directory", [&] { read_key_file(folder_.path()); }));
  create_key_file(file_);
  EXPECT_TRUE(throws(kKind, "Not a directory", [&] { create_key_file(file_ / "inside.pem"); }));
}

}  // namespace
}  // namespace pararuby::daemon
