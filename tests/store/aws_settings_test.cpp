// Which server the settings lead to. Nothing here sends a request.

#include "store/remote/aws_settings.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>

#include "chunkwise/error.hpp"
#include "store/temporary_folder.hpp"

namespace chunkwise::internal {
namespace {

constexpr const char* kServices = R"(
[services other]
s3 =
  endpoint_url = http://other.invalid
[services mine]
endpoint_url = http://ignored.invalid
dynamodb =
  endpoint_url = http://dynamodb.invalid
s3 =
  endpoint_url = http://services.invalid:9000/
ec2 =
  endpoint_url = http://ec2.invalid
[services no-s3]
ec2 =
  endpoint_url = http://ec2.invalid
[services flat]
s3 =
endpoint_url = http://flat.invalid
)";

class AwsEndpoint : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ENDPOINT_URL",
                             "AWS_ENDPOINT_URL_S3", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}) {
      set(name, "");
    }
    set("AWS_NO_SIGN_REQUEST", "yes");
    set("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
    set("AWS_CONFIG_FILE", config_);
  }

  void TearDown() override {
    for (const auto& [name, value] : before_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set(const char* name, const std::string& value) {
    const char* old = std::getenv(name);
    before_.try_emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name, value.c_str(), 1);
  }

  std::string endpoint_with(const std::string& profiles) {
    std::ofstream(config_) << profiles << kServices;
    return read_aws_settings().endpoint;
  }

 private:
  TemporaryFolder folder_;
  std::string config_ = folder_.path() + "/config";
  std::map<std::string, std::optional<std::string>> before_;
};

TEST_F(AwsEndpoint, PlacesRankAsInBotocore) {
  const std::string profile = "[default]\nendpoint_url = http://profile.invalid\n";
  EXPECT_EQ(endpoint_with("[default]\n"), "");
  EXPECT_EQ(endpoint_with(profile), "http://profile.invalid");
  EXPECT_EQ(endpoint_with(profile + "services = no-s3"), "http://profile.invalid");
  EXPECT_EQ(endpoint_with(profile + "services = mine"), "http://services.invalid:9000");
  set("AWS_ENDPOINT_URL", "http://all.invalid");
  EXPECT_EQ(endpoint_with(profile + "services = mine"), "http://all.invalid");
  set("AWS_ENDPOINT_URL_S3", "http://s3.invalid");
  EXPECT_EQ(endpoint_with(profile + "services = absent"), "http://s3.invalid");
}

TEST_F(AwsEndpoint, EachProfileNamesItsOwnServices) {
  set("AWS_PROFILE", "mine");
  EXPECT_EQ(endpoint_with("[default]\nservices = mine\n[profile mine]\nservices = other"),
            "http://other.invalid");
}

TEST_F(AwsEndpoint, AMistakeDoesNotLeadToAws) {
  EXPECT_THROW(endpoint_with("[default]\nservices = absent"), ValueError);
  EXPECT_THROW(endpoint_with("[default]\nservices = flat"), ValueError);
}

TEST_F(AwsEndpoint, AllCanBeIgnored) {
  const std::string profile = "[default]\nservices = mine\nignore_configured_endpoint_urls = true";
  set("AWS_ENDPOINT_URL", "http://all.invalid");
  EXPECT_EQ(endpoint_with(profile), "");
  set("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "false");
  EXPECT_EQ(endpoint_with(profile), "http://all.invalid");
}

}  // namespace
}  // namespace chunkwise::internal
