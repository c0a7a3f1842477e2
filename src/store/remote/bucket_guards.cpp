// What keeps a bucket's writers from undoing each other's work.

#include <fmt/core.h>

#include "store/remote/bucket.hpp"
#include "store/remote/lease.hpp"
#include "store/remote/ranged_value.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

std::string Bucket::condition_for(const Value* value) {
  return value != nullptr ? "If-Match: " + version_of(*value) : "If-None-Match: *";
}

void Bucket::call_if(const Condition& condition, const HttpRequest& request, const std::string& key,
                     const Query& query, const Purpose& purpose) const {
  check_leases(key);
  if (!condition || (condition->empty() && honours_conditions(key))) {
    call(request, key, query, purpose);
    return;
  }
  if (honours_conditions(key)) {
    HttpRequest conditional = request;
    conditional.headers.push_back(*condition);
    const HttpResponse response = send(conditional, key, query, purpose);
    if (is_done(request, response)) return;
    if (is_conflict(response)) throw Conflict{};
    if (response.status != 501) fail_answer(response, purpose);
    conditions_ = Conditions::Lacking;
  }
  const std::shared_ptr<Lease> lease = Lease::on_key(shared_from_this(), key);
  if (!condition->empty() && condition_for(open(key, {1}).get()) != *condition) throw Conflict{};
  lease->check_before_writing(key);
  check_leases(key);
  call(request, key, query, purpose);
}

bool Bucket::honours_conditions(const std::string& key) const {
  const std::scoped_lock lock(asking_);
  if (conditions_ == Conditions::Unknown) {
    // A server may ignore conditions without a word, so it is sent one that cannot hold.
    const std::string absent = join_key(parent_key(key), fmt::format("{}trial", kLeasePrefix));
    const Purpose purpose{"write", describe(key)};
    const HttpResponse response =
        send({.method = "PUT", .headers = {"If-Match: \"0\""}}, absent, {}, purpose);
    if (response.succeeded()) remove(absent);
    // Whoever may write only certain keys could not take a lease either.
    const bool honours = is_conflict(response) || response.status == 403;
    conditions_ = honours ? Conditions::Honoured : Conditions::Lacking;
    if (!honours && response.status / 100 == 5 && response.status != 501) {
      conditions_ = Conditions::Unknown;
      fail_answer(response, purpose);
    }
  }
  return conditions_ == Conditions::Honoured;
}

void Bucket::note_lease(const std::shared_ptr<Lease>& lease) const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(leases_, [](const std::weak_ptr<Lease>& one) { return one.expired(); });
  leases_.push_back(lease);
}

std::vector<std::shared_ptr<Lease>> Bucket::leases() const {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Lease>> noted = leases_;
  lock.unlock();
  std::vector<std::shared_ptr<Lease>> held;
  for (const std::weak_ptr<Lease>& one : noted) {
    std::shared_ptr<Lease> lease = one.lock();
    if (lease && lease->is_of_this_process()) held.push_back(std::move(lease));
  }
  return held;
}

void Bucket::check_leases(const std::string& key) const {
  for (const std::shared_ptr<Lease>& lease : leases()) lease->check_before_writing(key);
}

}  // namespace chunkwise::internal
