#include "store/remote/aws_settings.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "store/files/file.hpp"
#include "store/remote/text.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

namespace {

/// A setting under a heading is named as in "s3.endpoint_url".
using Section = std::map<std::string, std::string>;

std::string first_set(std::initializer_list<const char*> variables, const std::string& otherwise) {
  for (const char* name : variables) {
    if (std::string value = environment_text(name); !value.empty()) return value;
  }
  return otherwise;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool begins_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (begins_word && (line[at] == '#' || line[at] == ';')) return trimmed(line.substr(0, at));
  }
  return trimmed(line);
}

std::string text_of_file(const char* variable, const std::string& usual_path) {
  std::string path = first_set({variable}, usual_path);
  if (path.starts_with("~/")) path.replace(0, 1, environment_text("HOME"));
  const std::optional<File> file = File::open_if_present(path, O_RDONLY);
  if (!file) return "";
  if (file->size() > 16 * kMiB) fail<ValueError>("{} is too long for a file of settings", path);
  std::string text(file->size(), '\0');
  file->read(0, std::as_writable_bytes(std::span(text)));
  if (text.find('\0') != std::string::npos) {
    fail<ValueError>("{} is not UTF-8 text; save it in that encoding", path);
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Whether the text between the brackets is `kind` and `name`. A profile needs no kind.
bool is_section(std::string_view title, std::string_view kind, std::string_view name) {
  if (title.starts_with(kind) && title.find_first_of(" \t") == kind.size()) {
    return unquoted(trimmed(title.substr(kind.size()))) == name;
  }
  return kind == "profile" && unquoted(title) == name;
}

/// Adds the settings under `[kind name]`. Returns whether there is such a section.
bool read_section(const std::string& text, std::string_view kind, const std::string& name,
                  Section& section) {
  bool found = false;
  bool inside = false;
  // A name with no value heads settings of its own, which are indented further.
  std::string heading;
  std::size_t heading_indent = std::string::npos;
  for (const auto range : std::views::split(text, '\n')) {
    const std::string_view whole(range.begin(), range.end());
    const std::string_view line = without_comment(whole);
    const std::size_t indent = whole.find_first_not_of(" \t");
    if (line.starts_with('[')) {
      inside = is_section(trimmed(line.substr(1, line.find(']') - 1)), kind, name);
      found = found || inside;
      heading_indent = std::string::npos;
    } else if (const std::size_t sign = line.find_first_of("=:");
               inside && sign != std::string_view::npos) {
      const std::string key = lowered(trimmed(line.substr(0, sign)));
      const std::string_view value = unquoted(trimmed(line.substr(sign + 1)));
      if (indent > heading_indent) {
        section[fmt::format("{}.{}", heading, key)] = value;
      } else {
        heading = key;
        heading_indent = value.empty() ? indent : std::string::npos;
        section[key] = value;
      }
    }
  }
  return found;
}

/// In the order of AWS's own tools. Empty if no place names one.
std::string configured_endpoint(const std::string& config, Section& profile) {
  const std::string ignores = first_set({"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"},
                                        profile["ignore_configured_endpoint_urls"]);
  if (lowered(ignores) == "true") return "";
  std::string endpoint = first_set({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "");
  if (endpoint.empty() && profile.contains("services")) {
    // Going on after a mistake here would send the requests for a private server to AWS.
    const std::string& name = profile["services"];
    Section services;
    if (!read_section(config, "services", name, services) || services.empty()) {
      fail<ValueError>(
          "the AWS profile names the section [services {}], which the config file lacks", name);
    }
    const auto is_for_s3 = [](const auto& setting) { return setting.first.starts_with("s3."); };
    if (services.contains("s3") && std::ranges::none_of(services, is_for_s3)) {
      fail<ValueError>("in [services {}] of the AWS config file, indent the settings below 's3 ='",
                       name);
    }
    endpoint = services["s3.endpoint_url"];
  }
  return endpoint.empty() ? profile["endpoint_url"] : endpoint;
}

void take_keys(AwsSettings& settings, const std::string& name, Section& profile) {
  settings.access_key = environment_text("AWS_ACCESS_KEY_ID");
  settings.secret_key = environment_text("AWS_SECRET_ACCESS_KEY");
  settings.session_token = environment_text("AWS_SESSION_TOKEN");
  std::string origin = "the environment";
  if (settings.access_key.empty() && settings.secret_key.empty()) {
    origin = fmt::format("the AWS profile '{}'", name);
    settings.access_key = profile["aws_access_key_id"];
    settings.secret_key = profile["aws_secret_access_key"];
    settings.session_token = profile["aws_session_token"];
    for (const std::string way :
         {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
      if (!profile.contains(way) || (way != "role_arn" && !settings.access_key.empty())) continue;
      fail<ValueError>(
          "{} gets its keys by '{}', which is not supported; set them with `aws configure "
          "export-credentials --format env`, or set AWS_NO_SIGN_REQUEST=yes for public data",
          origin, way);
    }
  }
  if (settings.access_key.empty() != settings.secret_key.empty()) {
    fail<ValueError>("{} has only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", origin);
  }
  if (std::ranges::any_of(settings.access_key + settings.secret_key + settings.session_token,
                          [](std::uint8_t letter) { return letter < ' '; })) {
    fail<ValueError>("the keys in {} hold a line break or another control character", origin);
  }
}

std::string checked_endpoint(std::string endpoint) {
  while (endpoint.ends_with('/')) endpoint.pop_back();
  const std::string shown = without_secrets(endpoint);
  if (endpoint.empty()) return shown;
  if ((!shown.starts_with("http://") && !shown.starts_with("https://")) ||
      shown.size() != endpoint.size()) {
    fail<ValueError>(
        "the S3 endpoint (AWS_ENDPOINT_URL, or endpoint_url) must be like https://host:port, with "
        "no user or query");
  }
  return shown;
}

}  // namespace

AwsSettings read_aws_settings() {
  const std::string name = first_set({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
  const std::string config = text_of_file("AWS_CONFIG_FILE", "~/.aws/config");
  const std::string credentials = text_of_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  Section profile;
  const bool configured = read_section(config, "profile", name, profile);
  if (!read_section(credentials, "profile", name, profile) && !configured && name != "default") {
    fail<ValueError>("the AWS profile '{}' is in neither the credentials nor the config file",
                     name);
  }
  AwsSettings settings;
  const std::string anonymous = lowered(environment_text("AWS_NO_SIGN_REQUEST"));
  if (anonymous != "yes" && anonymous != "true" && anonymous != "1") {
    take_keys(settings, name, profile);
  }
  settings.region = first_set({"AWS_REGION", "AWS_DEFAULT_REGION"}, profile["region"]);
  if (settings.region.empty()) settings.region = "us-east-1";
  if (!is_plain_name(settings.region, "-_")) {
    fail<ValueError>("'{}' is not the name of an AWS region", settings.region);
  }
  settings.endpoint = checked_endpoint(configured_endpoint(config, profile));
  settings.certificates = first_set({"AWS_CA_BUNDLE"}, profile["ca_bundle"]);
  return settings;
}

bool is_plain_name(const std::string& name, const std::string& others) {
  return !name.empty() && std::ranges::all_of(name, [&](std::uint8_t letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           others.find(static_cast<char>(letter)) != std::string::npos;
  });
}

std::string bucket_url(const std::string& endpoint, const std::string& region,
                       const std::string& bucket) {
  if (!endpoint.empty()) return endpoint + '/' + bucket;
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificate covers one more part of a host name, so a name with a dot goes in the path.
  const bool fits_host = is_plain_name(bucket, "-") && bucket == lowered(bucket);
  return fits_host ? fmt::format("https://{}.{}", bucket, host)
                   : fmt::format("https://{}/{}", host, bucket);
}

}  // namespace chunkwise::internal
