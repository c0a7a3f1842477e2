#include "store/url.hpp"

#include <gtest/gtest.h>

#include "store/remote/aws_settings.hpp"

namespace chunkwise::internal {
namespace {

TEST(Url, MessagesShowNoSecrets) {
  EXPECT_EQ(without_secrets("HTTPS://me:pw@host:8/a?token=1@2#x"), "https://host:8/a");
  EXPECT_EQ(without_secrets("https://host:8/a@b"), "https://host:8/a@b");
  EXPECT_EQ(without_secrets("http://me:p@ss/word@host/a"), "http://host/a");
  EXPECT_EQ(without_secrets("http://me:p/w?@host/a"), "http://host/a");
  EXPECT_EQ(without_secrets("http://[::1]/a@b"), "http://[::1]/a@b");
  EXPECT_EQ(without_secrets("s3://bucket/what?#"), "s3://bucket/what?#");
  EXPECT_EQ(without_secrets("a/b://c@d?e"), "a/b://c@d?e");
}

TEST(Url, ABucketIsInTheHostNameWhereACertificateCoversIt) {
  EXPECT_EQ(bucket_url("", "eu-west-1", "era-5"), "https://era-5.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(bucket_url("", "us-east-1", "a.b"), "https://s3.us-east-1.amazonaws.com/a.b");
  EXPECT_EQ(bucket_url("", "us-east-1", "Old"), "https://s3.us-east-1.amazonaws.com/Old");
  EXPECT_EQ(bucket_url("", "cn-north-1", "b"), "https://b.s3.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(bucket_url("http://host:1/s3", "x", "b"), "http://host:1/s3/b");
}

}  // namespace
}  // namespace chunkwise::internal
