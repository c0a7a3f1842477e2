#include "format/zarr/either_separator.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "format/remote_finding.hpp"

namespace chunkwise::internal {

namespace {

class EitherSeparatorStore final : public Store {
 public:
  explicit EitherSeparatorStore(Location array)
      : store_(std::move(array.store)), array_(std::move(array.key)) {}

  [[nodiscard]] StoreTraits traits() const override {
    return {.lists = store_->traits().lists, .has_latency = true, .may_refuse = true};
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    return store_->list(prefix);
  }
  [[nodiscard]] std::optional<std::vector<ListedKey>> list_all(const std::string& prefix,
                                                               std::size_t enough) const override {
    return store_->list_all(prefix, enough);
  }
  [[nodiscard]] std::string describe(const std::string& key) const override {
    return store_->describe(key);
  }
  [[nodiscard]] std::string identify(const std::string& key) const override {
    return store_->identify(key);
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    std::string name = last_part(key);
    const bool is_chunk = parent_key(key) == array_ && name.find('.') != std::string::npos &&
                          name.find_first_not_of("0123456789.") == std::string::npos;
    const Keys known = keys_;
    if (!is_chunk || known == Keys::Flat) return store_->open_for(key, first);
    std::ranges::replace(name, '.', '/');
    const std::string nested = join_key(array_, name);
    if (known == Keys::Nested) return store_->open_for(nested, first);
    // Some servers refuse what is absent, but a refusal never makes a chunk count as absent.
    std::exception_ptr refusal;
    for (const Keys form : {Keys::Flat, Keys::Nested}) {
      try {
        if (auto value = store_->open_for(form == Keys::Flat ? key : nested, first)) {
          keys_ = form;
          return value;
        }
      } catch (const IoError& error) {
        if (!is_refusal(error)) throw;
        if (!refusal) refusal = std::current_exception();
      }
    }
    if (refusal) std::rethrow_exception(refusal);
    return nullptr;
  }

 private:
  enum class Keys : std::uint8_t { Unknown, Flat, Nested };

  StorePtr store_;
  std::string array_;
  mutable std::atomic<Keys> keys_ = Keys::Unknown;
};

}  // namespace

Location with_either_separator(const Location& array) {
  return {std::make_shared<EitherSeparatorStore>(array), array.key};
}

}  // namespace chunkwise::internal
