#include "base/address.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "config/values.h"

namespace syncline {
namespace {

TEST(Address, TakesAUrlApart) {
  const Address address =
      Address::parse("postgresql://a%40b:p@ss%2F@[::1]:5433,db2/my%20shop?sslmode=require&user=x@y");
  EXPECT_EQ(address.user, "a@b");
  EXPECT_EQ(address.password, "p@ss/");
  EXPECT_EQ(address.parameters.at(1).second, "x@y");
  EXPECT_EQ(address.display(), "postgres://::1:5433,db2/my shop");
}

TEST(Address, KnowsSqliteFiles) {
  EXPECT_EQ(Address::parse("sqlite:data").path, "data");
  EXPECT_EQ(Address::parse("sqlite:///tmp/a?b").path, "/tmp/a?b");
  EXPECT_EQ(Address::parse("Shop.SQLITE3").scheme, "sqlite");
  EXPECT_EQ(Address::parse("mariadb://host/shop.db").scheme, "mysql");
}

TEST(Address, HidesWhatMayBeAPassword) {
  for (const char* text :
       {"host=h password=secret", "u:secret@h", "got pg://u:secret", "PWD=secret;", "u:secret x@h"}) {
    EXPECT_EQ(without_credentials(text).find("secret"), std::string::npos) << text;
  }
  EXPECT_EQ(without_credentials("shop.txt"), "shop.txt");
  EXPECT_EQ(Address::parse("singer:API_KEY=a tap --api-token 'b c' --site-key=eu").display(),
            "singer:API_KEY=... tap --api-token ... --site-key=eu");
}

TEST(OptionValues, Sizes) {
  EXPECT_EQ(parse_size("1.5 KiB"), 1536);
  EXPECT_EQ(parse_size("64m"), 64 << 20);
  for (const char* text : {"", "MB", "1x", "-1MB", "1MBs"}) EXPECT_THROW(parse_size(text), Error) << text;
}

}  // namespace
}  // namespace syncline
