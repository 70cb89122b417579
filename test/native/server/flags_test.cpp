#include "worker/daemon/flags.h"

#include "test/native/server/support.h"

namespace pararuby::daemon {
namespace {

TEST(Flags, SizesInTheFormsPeopleType) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("100B"), 100U);
  EXPECT_EQ(parse_memory("12.5%", 800), 100U);
  EXPECT_EQ(parse_memory("50 %", 800), 400U);
  EXPECT_EQ(parse_memory("1G", 1U << 30), 1U << 30);
  EXPECT_TRUE(throws(ErrorKind::kArgument, "900G is more than the 24576 MiB",
                     [] { parse_memory("900G", 24ULL << 30); }));
  EXPECT_THROW(parse_memory("101%", 800), Error);
  EXPECT_THROW(parse_memory("%", 800), Error);
  EXPECT_EQ(parse_size("64k"), 64U << 10);
  EXPECT_EQ(parse_size("512M"), 512U << 20);
  EXPECT_EQ(parse_size("512Mi"), 512U << 20);
  EXPECT_EQ(parse_size("8GiB"), 8ULL << 30);
  EXPECT_EQ(parse_size("8 GB"), 8ULL << 30);
  EXPECT_EQ(parse_size("1.5g"), 3ULL << 29);
  EXPECT_EQ(parse_size("2T"), 2ULL << 40);
}

TEST(Flags, BadSizesAreNamed) {
  for (const char* text :
       {"", "G", "0", "-1G", "lots", "1.5.2G", "8GG", "inf", "nan", "99999999T"}) {
    EXPECT_TRUE(
        throws(ErrorKind::kArgument, '"' + std::string(text) + '"', [&] { parse_size(text); }));
  }
}

TEST(Flags, GpuLists) {
  EXPECT_EQ(parse_gpus("2,0"), (std::vector<unsigned>{2, 0}));
  EXPECT_EQ(parse_gpus("0, 2"), (std::vector<unsigned>{0, 2}));
  EXPECT_EQ(parse_gpus("None"), std::vector<unsigned>{});
  EXPECT_EQ(parse_gpus("all"), std::nullopt);
  for (const char* text : {"", ",", "0,", "0,0", "-1", "0 1", "some", "99999999999"}) {
    EXPECT_TRUE(
        throws(ErrorKind::kArgument, '"' + std::string(text) + '"', [&] { parse_gpus(text); }));
  }
}

TEST(Flags, ThreadsAreDecimal) {
  EXPECT_EQ(parse_threads("010"), 10U);
  for (const char* text : {"0", "-1", "1.5", "0x10", "4097"}) {
    EXPECT_TRUE(throws(ErrorKind::kArgument, text, [&] { parse_threads(text); }));
  }
}

TEST(Flags, SpaceAroundArgumentsIsDropped) {
  const std::array arguments{"--memory",     " 4G\r", "--gpus= 0 ", "--data-dir=a b= c",
                             "--insecure\r", "",      "\r"};
  EXPECT_EQ(tidy_arguments(arguments),
            (std::vector<std::string>{"--memory", "4G", "--gpus=0", "--data-dir=a b= c",
                                      "--insecure", ""}));
}

TEST(Flags, ListenAddresses) {
  const auto parsed = [](const std::string& text) {
    const ListenAddress address = parse_listen_address(text);
    return address.host + " " + std::to_string(address.port);
  };
  EXPECT_EQ(parsed("127.0.0.1:0"), "127.0.0.1 0");
  EXPECT_EQ(parsed("node-1.example"), "node-1.example 7117");
  EXPECT_EQ(parsed("[::1]:80"), "::1 80");
  EXPECT_EQ(parsed("[::]"), ":: 7117");
  EXPECT_EQ(parsed("::1"), "::1 7117");
}

TEST(Flags, BadListenAddressesAreNamed) {
  for (const char* text : {"", "7117", ":7117", "host:", "host:65536", "host:-1", "host:http",
                           "[::1", "http://host:1", "a b:1"}) {
    EXPECT_TRUE(throws(ErrorKind::kArgument, '"' + std::string(text) + '"',
                       [&] { parse_listen_address(text); }));
  }
}

}  // namespace
}  // namespace pararuby::daemon
