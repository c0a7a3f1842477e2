#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "cluster/messages/collectives.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

/// Peers that reach each other by messages.
///
/// Each exchange begins with a meeting of all ranks. One that has thrown, wherever that was, comes
/// to the next meeting by way of `conclude`, and there all learn of it: so none waits for ever.
class Ranks final : public Peers {
 public:
  /// If `leader_computes` is false, the others share all tasks.
  Ranks(Mailbox& mailbox, bool leader_computes);

  [[nodiscard]] int rank() const override { return tree_.member(); }
  [[nodiscard]] int size() const override { return tree_.size(); }
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> share_of(
      std::int64_t count, const std::function<std::int64_t(std::int64_t)>& weight) const override;
  void require_same(ByteView value, std::string_view what) override;
  Bytes broadcast(ByteView own) override;
  Bytes gather(ByteView own) override;
  Bytes all_gather(ByteView own) override;
  Bytes reduce(const std::function<void(ByteView)>& add,
               const std::function<Bytes()>& total) override;
  std::unique_ptr<BlockWriter> create_shared(const ArrayGeometry& geometry) override;

  /// Where the leader is to make the folder that `new_shared_files` uses, if that is ever called.
  void set_temp_dir(std::string folder) { temp_dir_ = std::move(folder); }
  /// A new path that all ranks can reach. With a rank's number appended, it is that rank's file.
  std::string new_shared_files();

  /// Ends the evaluation, with what this rank has thrown, if anything. Throws on all or on none.
  void conclude(std::exception_ptr thrown);

  // Other ranks may go on using something after this one has thrown.

  /// Removes the file after the next meeting.
  void discard(std::string path) { discarded_.push_back(std::move(path)); }
  /// Keeps `object` until all have concluded.
  void keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

 private:
  void meet(std::uint64_t digest, std::string_view what, const std::exception_ptr& thrown = {});
  void meet_for(std::string_view exchange);

  Mailbox& mailbox_;
  Collectives tree_;
  int first_worker_;
  bool all_know_of_failure_ = false;
  std::string temp_dir_;
  std::string shared_folder_;
  int shared_files_ = 0;
  std::vector<std::string> discarded_;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace chunkwise::internal
