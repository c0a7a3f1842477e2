#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/zarr/metadata/metadata.hpp"
#include "format/zarr/metadata/nczarr_index.hpp"
#include "format/zarr/metadata/ome.hpp"
#include "format/zarr/zarr.hpp"

namespace chunkwise::internal {

class Chunks;

/// Zarr v3 for the name "".
Dialect dialect_named(const std::string& format);

/// Writes a draft's groups and arrays to a store that nobody else sees. Putting that in place is
/// left to the subclass.
class TreeDraft : public Draft {
 public:
  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& shape, DType dtype) const final;
  [[nodiscard]] bool chunks_are_files() const final { return true; }
  [[nodiscard]] bool takes_chunk_sizes() const final { return dialect_ == Dialect::Zarr3; }
  void add_group(const std::string& name, const Attrs& attrs) final;
  std::unique_ptr<BlockWriter> add_array(const std::string& name, const ArraySpec& spec) final;
  void add_plain_file(const std::string& key, ByteView bytes) final;

  /// Where the tree lies until it is put in place.
  [[nodiscard]] const Location& root() const { return root_; }

 protected:
  TreeDraft(Dialect dialect, const DraftOptions& options);

  /// Groups are made above `root` as needed. A writer that outlives the draft keeps the `stage`,
  /// which then removes what it wrote.
  void write_to(Location root, std::shared_ptr<void> stage);

  /// To be called before the tree is put in place.
  void finish_tree() const;

  /// Empty for other dialects. It starts as that of a whole dataset.
  [[nodiscard]] std::optional<NczarrIndex>& nczarr() { return nczarr_; }
  [[nodiscard]] OmeTree& ome() { return ome_; }
  [[nodiscard]] Dialect dialect() const { return dialect_; }
  /// By name, for the arrays that have it.
  [[nodiscard]] const std::map<std::string, int>& keep_bits() const { return keep_bits_; }

 private:
  enum class Node : std::uint8_t { Array, Group, ImpliedGroup };

  /// Also adds the groups above that are missing. Those may be added again, with attributes.
  void add(const std::string& key, Json& document, bool implied = false);

  void write_save_records() const;

  Dialect dialect_;
  bool starts_empty_;
  bool is_member_;
  OmeTree ome_{dialect_};
  std::optional<NczarrIndex> nczarr_;
  Location root_;
  std::shared_ptr<void> stage_;
  std::map<std::string, Node> nodes_;
  /// By key, the arrays of one element that xarray can see.
  std::map<std::string, std::shared_ptr<const Chunks>> lone_values_;
  std::map<std::string, int> keep_bits_;
  std::shared_ptr<std::atomic<int>> unfinished_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace chunkwise::internal
