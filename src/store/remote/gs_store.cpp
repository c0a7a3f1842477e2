// Google's XML API reads and lists as S3 does.

#include <set>
#include <utility>

#include "base/fail.hpp"
#include "store/remote/bucket.hpp"
#include "store/remote/stores.hpp"
#include "store/remote/text.hpp"

namespace chunkwise::internal {

namespace {

class GsStore final : public Store {
 public:
  explicit GsStore(BucketPtr bucket) : bucket_(std::move(bucket)) {}

  [[nodiscard]] StoreTraits traits() const override {
    return {.lists = true, .has_latency = true, .may_refuse = true};
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    check_key(key);
    return bucket_->open(key, first);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    check_prefix(prefix);
    Bucket::Listing listing = bucket_->list(prefix, false);
    for (ListedKey& one : listing.keys) listing.folders.push_back(std::move(one.key));
    std::set<std::string> names;
    for (std::string& name : listing.folders) {
      if (!name.starts_with(kTemporaryPrefix)) names.insert(std::move(name));
    }
    return {names.begin(), names.end()};
  }

  [[nodiscard]] std::optional<std::vector<ListedKey>> list_all(const std::string& prefix,
                                                               std::size_t enough) const override {
    check_prefix(prefix);
    return bucket_->list(prefix, true, enough).keys;
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return bucket_->describe(key);
  }

 private:
  [[nodiscard]] std::string refusal() const override {
    return fmt::format(
        "{} is read-only, since gs:// is used without credentials; in Python, give them with "
        "storage_options=",
        describe(""));
  }

  BucketPtr bucket_;
};

/// Google's own clients take the variable with or without a scheme.
std::string endpoint() {
  std::string host = environment_text("STORAGE_EMULATOR_HOST");
  if (host.empty()) return "https://storage.googleapis.com";
  while (host.ends_with('/')) host.pop_back();
  if (!is_url(host)) host.insert(0, "http://");
  if (!host.starts_with("http://") && !host.starts_with("https://")) {
    fail<ValueError>("STORAGE_EMULATOR_HOST must be like http://localhost:4443, not {}",
                     without_secrets(host));
  }
  return host;
}

}  // namespace

StoreAndKey open_gs_url(const std::string& url) {
  auto [name, key] = split_plain_url(url);
  if (!is_plain_name(name, ".-_") || !is_key(name)) {
    fail<ValueError>(
        R"({} is not like gs://bucket/key, where the bucket has only letters, digits and ".-_")",
        without_secrets(url));
  }
  AwsSettings anonymous;
  anonymous.endpoint = endpoint();
  const auto bucket = std::make_shared<Bucket>(name, anonymous, Bucket::Service::Google);
  return {std::make_shared<GsStore>(bucket), std::move(key)};
}

}  // namespace chunkwise::internal
