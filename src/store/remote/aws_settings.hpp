#pragma once

#include <string>

namespace chunkwise::internal {

/// How to reach S3, as AWS's own tools would find it in the environment and in their files.
struct AwsSettings {
  /// Empty for anonymous requests.
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string region;
  /// With no slash at its end. Empty for AWS itself.
  std::string endpoint;
  std::string certificates;
};

/// Throws ValueError for settings that cannot work. Asks no service.
AwsSettings read_aws_settings();

/// Whether `name` has only letters, digits and the `others`, and so stays one part of a URL.
bool is_plain_name(const std::string& name, const std::string& others);

/// With no slash at its end.
std::string bucket_url(const std::string& endpoint, const std::string& region,
                       const std::string& bucket);

}  // namespace chunkwise::internal
