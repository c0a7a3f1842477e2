#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

/// An NCZarr group lists its dimensions and members. This gathers what a draft adds to those lists.
/// Keys are those of the draft's own store.
class NczarrIndex {
 public:
  /// For a draft that is a whole dataset.
  NczarrIndex() = default;
  /// For one that goes to `target`. Groups that are absent from there up to `top` will be made.
  NczarrIndex(const Location& target, const Location& top);

  /// Points an array at its dimensions: those of the nearest group that has them at that size, or
  /// new ones in its own. Throws ValueError if that has them at another size.
  void add(const std::string& key, Json& document);

  /// Brings the groups in the draft's store up to date; and, once it is in place, those above.
  void write_inside(const StorePtr& store) const;
  void write_above() const;

 private:
  struct Listing {
    std::map<std::string, std::int64_t> dimensions;
    std::vector<std::string> arrays;
    std::vector<std::string> groups;
  };

  std::string find_dimension(const std::string& group, const std::string& name, std::int64_t size);
  void write(const Location& group, const std::string& path) const;

  /// The dataset's root, and the draft's path from there.
  Location root_;
  std::string base_;
  /// By their paths from the root.
  std::map<std::string, Listing> listings_;
};

/// Takes a member off its group's lists, if that is an NCZarr group.
void unlist_nczarr_member(const Location& member);

}  // namespace chunkwise::internal
