#include "cluster/passes/ranks.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/packing.hpp"
#include "base/parsing.hpp"
#include "cluster/passes/pooling.hpp"
#include "codec/digest.hpp"
#include "store/files/local_path.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

ByteView view_of(std::string_view text) { return std::as_bytes(std::span(text)); }

Bytes bytes_of(std::string_view text) { return {view_of(text).begin(), view_of(text).end()}; }

/// What some consecutive ranks bring to a meeting.
struct Minutes {
  RankFailure failure;
  std::int64_t first_rank;
  /// That of the first rank, and then the first rank that has another, or 0.
  std::uint64_t digest;
  std::int64_t dissenter;
  std::string subject;

  static auto fields(auto& self) {
    return std::tie(self.failure, self.first_rank, self.digest, self.dissenter, self.subject);
  }

  void merge(const Minutes& later) {
    failure.keep_first(later.failure);
    if (dissenter == 0) dissenter = later.digest != digest ? later.first_rank : later.dissenter;
  }
};

}  // namespace

Ranks::Ranks(Mailbox& mailbox, bool leader_computes)
    : mailbox_(mailbox),
      tree_(mailbox),
      first_worker_(leader_computes || mailbox.size() == 1 ? 0 : 1) {}

std::pair<std::int64_t, std::int64_t> Ranks::share_of(
    std::int64_t count, const std::function<std::int64_t(std::int64_t)>& weight) const {
  double total = 0;
  for (std::int64_t unit = 0; unit < count; ++unit) total += static_cast<double>(weight(unit));
  // A unit goes to the rank in whose equal part of the total its middle lies.
  const int workers = tree_.size() - first_worker_;
  std::pair<std::int64_t, std::int64_t> share{0, 0};
  double before = 0;
  for (std::int64_t unit = 0; unit < count; ++unit) {
    const auto own = static_cast<double>(weight(unit));
    const double place = (before + own / 2) / std::max(total, 1.0) * workers;
    const int owner = first_worker_ + std::min(static_cast<int>(place), workers - 1);
    if (owner > rank()) break;
    if (owner < rank()) share.first = unit + 1;
    share.second = unit + 1;
    before += own;
  }
  return share;
}

void Ranks::meet(std::uint64_t digest, std::string_view what, const std::exception_ptr& thrown) {
  const Minutes own{tree_.blame(thrown), rank(), digest, 0, std::string(leads() ? what : "")};
  const Minutes all = tree_.all_reduce(own, &Minutes::merge);
  std::error_code ignored;
  for (const std::string& path : std::exchange(discarded_, {})) fs::remove(path, ignored);
  if (!all.failure && all.dissenter == 0) return;
  all_know_of_failure_ = true;
  all.failure.raise(thrown);
  fail<ValueError>("rank {} differs from rank 0 in {}", all.dissenter, all.subject);
}

void Ranks::meet_for(std::string_view exchange) {
  meet(digest_of(view_of(exchange)), "what it is doing; all must make the same call");
}

void Ranks::require_same(ByteView value, std::string_view what) {
  meet(digest_of(value, digest_of(view_of(what))), what);
}

Bytes Ranks::broadcast(ByteView own) {
  std::string value(as_text(leads() ? own : ByteView()));
  meet_for("broadcast");
  return bytes_of(tree_.broadcast(std::move(value)));
}

Bytes Ranks::gather(ByteView own) {
  std::string value(as_text(own));
  meet_for("gather");
  return bytes_of(tree_.reduce(std::move(value)));
}

Bytes Ranks::all_gather(ByteView own) {
  std::string value(as_text(own));
  meet_for("all_gather");
  return bytes_of(tree_.all_reduce(std::move(value)));
}

Bytes Ranks::reduce(const std::function<void(ByteView)>& add, const std::function<Bytes()>& total) {
  std::string value(as_text(total()));
  meet_for("reduce");
  return bytes_of(tree_.reduce(std::move(value), [&](std::string& left, std::string_view right) {
    add(view_of(right));
    left = as_text(total());
  }));
}

std::unique_ptr<BlockWriter> Ranks::create_shared(const ArrayGeometry& geometry) {
  return create_pooled(geometry, *this, Route::SharedFiles);
}

std::string Ranks::new_shared_files() {
  if (shared_folder_.empty()) {
    std::string folder;
    if (leads()) {
      const auto scratch = make_scratch_folder(temporary_root(temp_dir_));
      folder = scratch->path();
      keep(std::const_pointer_cast<HiddenPath>(scratch));
    }
    shared_folder_ = as_text(broadcast(view_of(folder)));
  }
  return fmt::format("{}/{}-", shared_folder_, ++shared_files_);
}

void Ranks::conclude(std::exception_ptr thrown) {
  if (!all_know_of_failure_ && !mailbox_.broken()) {
    try {
      meet(0, "what it is doing; all must make the same call", thrown);
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  // A folder cannot be removed while others still remove their files from it, or have them open.
  if (!mailbox_.broken()) tree_.reduce({});
  kept_.clear();
  // No rank returns while the leader is still clearing up.
  if (!mailbox_.broken()) tree_.broadcast({});
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace chunkwise::internal
