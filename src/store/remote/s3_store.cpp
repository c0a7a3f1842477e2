#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "store/remote/lease.hpp"
#include "store/remote/s3_stage.hpp"
#include "store/remote/stores.hpp"

namespace chunkwise::internal {

namespace {

class S3Store final : public Store {
 public:
  /// Writes of the `guarded` keys are conditional requests.
  explicit S3Store(BucketPtr bucket, std::vector<std::string> guarded = {})
      : bucket_(std::move(bucket)), guarded_(std::move(guarded)) {}

  [[nodiscard]] StoreTraits traits() const override { return kBucketTraits; }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    check_key(key);
    if (std::ranges::count(guarded_, key) == 0) return bucket_->open(key, first);
    std::unique_ptr<Value> value = bucket_->open(key, first, true);
    const std::scoped_lock lock(mutex_);
    conditions_.try_emplace(key, Bucket::condition_for(value.get()));
    return value;
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    check_key(key);
    if (std::ranges::count(guarded_, key) == 0) return bucket_->upload(key);
    const std::scoped_lock lock(mutex_);
    // What has not been read has nothing to undo.
    const auto condition = conditions_.extract(key);
    return bucket_->upload(key, condition ? condition.mapped() : "");
  }

  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override {
    check_prefix(prefix);
    return make_s3_stage(bucket_, prefix);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    check_prefix(prefix);
    const Bucket::Listing listing = bucket_->list(prefix, false);
    std::set<std::string> names(listing.folders.begin(), listing.folders.end());
    for (const ListedKey& one : listing.keys) names.insert(one.key);
    std::erase_if(names,
                  [](const std::string& name) { return name.starts_with(kTemporaryPrefix); });
    return {names.begin(), names.end()};
  }

  [[nodiscard]] std::optional<std::vector<ListedKey>> list_all(const std::string& prefix,
                                                               std::size_t enough) const override {
    check_prefix(prefix);
    std::vector<ListedKey> keys = bucket_->list(prefix, true, enough).keys;
    std::erase_if(keys, [](const ListedKey& one) { return is_lease_key(one.key); });
    return keys;
  }

  void erase(const std::string& key) override {
    check_key(key);
    if (!bucket_->list(key, true, 1).keys.empty()) {
      const std::shared_ptr<Lease> lease = Lease::on_folder(bucket_, key);
      std::vector<std::string> below;
      for (ListedKey& one : lease->keys_below()) below.push_back(std::move(one.key));
      remove_in_order(*bucket_, key, below);
    }
    bucket_->remove(key);
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return bucket_->describe(key);
  }
  [[nodiscard]] std::string identify(const std::string& key) const override {
    return bucket_->identify(key);
  }

  [[nodiscard]] StorePtr guarding(const std::vector<std::string>& keys) override {
    return std::make_shared<S3Store>(bucket_, keys);
  }

  [[nodiscard]] std::shared_ptr<Claim> claim(const std::string& prefix,
                                             const ClaimRequest& request) override {
    return Lease::on_numbers(bucket_, prefix, request);
  }

 private:
  BucketPtr bucket_;
  std::vector<std::string> guarded_;
  mutable std::mutex mutex_;
  /// For each guarded key that has been opened, the header which asks that it is still the same.
  mutable std::map<std::string, std::string> conditions_;
};

}  // namespace

StoreAndKey open_s3_url(const std::string& url) {
  const std::string rest = url.substr(std::string_view("s3://").size());
  const std::string name = rest.substr(0, rest.find('/'));
  if (!is_plain_name(name, ".-_") || !is_key(name)) {
    fail<ValueError>(
        "{} is not like s3://bucket/key, where the bucket has only letters, digits and \".-_\"; "
        "keys and the endpoint come from the environment",
        without_secrets(url));
  }
  std::string key = rest.substr(std::min(rest.size(), name.size() + 1));
  while (key.ends_with('/')) key.pop_back();
  check_prefix(key);
  return {std::make_shared<S3Store>(std::make_shared<Bucket>(name, read_aws_settings())), key};
}

}  // namespace chunkwise::internal
