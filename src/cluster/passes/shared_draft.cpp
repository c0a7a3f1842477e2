#include "cluster/passes/shared_draft.hpp"

#include <filesystem>

#include "base/packing.hpp"
#include "cluster/passes/pooling.hpp"
#include "format/changes.hpp"
#include "format/zarr/sharing.hpp"
#include "store/files/file_system.hpp"

namespace chunkwise::internal {

namespace {

Layout layout_from(ByteView bytes) {
  Unpacker in(bytes);
  return {in.take<std::optional<Shape>>(), in.take<std::optional<Shape>>(), in.take<std::string>(),
          in.take<std::optional<Favor>>(), in.take<std::optional<int>>()};
}

class SharedDraft final : public Draft {
 public:
  SharedDraft(Ranks& peers, const Config& config, const std::string& path,
              const DraftOptions& options)
      : peers_(peers),
        config_(config),
        path_(path),
        member_(options.member),
        target_(locate(path)) {
    peers.require_same(packed(target_.path(), member_, options.format, options.overwrite),
                       "the path, name, format or overwrite of the save");
    if (!peers.leads()) return;
    real_ = begin_draft(path, options);
    peers.keep(real_);
    if (config.temp_dir.empty() && target_.store->local_path(target_.key)) {
      peers.set_temp_dir(nearest_folder(std::filesystem::path(target_.path()).parent_path()));
    }
  }

  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& shape,
                             DType dtype) const override {
    peers_.require_same(packed(shape, dtype, packed_layout(layout)),
                        "the shape, dtype or layout of an array");
    return layout_from(
        peers_.broadcast(real_ ? packed_layout(real_->adapt(layout, shape, dtype)) : Bytes()));
  }

  void add_group(const std::string& name, const Attrs& attrs) override {
    peers_.require_same(packed(name, attrs.json), "the name or attributes of a group");
    if (real_) real_->add_group(name, attrs);
  }

  std::unique_ptr<BlockWriter> add_array(const std::string& name, const ArraySpec& spec) override {
    const ArrayGeometry& geometry = spec.geometry;
    peers_.require_same(packed(name, geometry.chunk_shape, geometry.block_shape,
                               geometry.fill_value, spec.dims, spec.attrs.json),
                        "the name, dims, attributes or fill value of an array");
    std::unique_ptr<BlockWriter> own = real_ ? real_->add_array(name, spec) : nullptr;
    const Bytes invitation = peers_.broadcast(real_ ? invitation_to(*real_, name) : Bytes());
    if (invitation.empty())
      return create_pooled(geometry, peers_, Route::SharedFiles, Relay{std::move(own), config_});
    peers_.needs_whole_chunks = true;
    return own ? std::move(own) : join_staged_array(invitation, spec.codec.keep_bits);
  }

  void add_plain_file(const std::string& key, ByteView bytes) override {
    if (real_) real_->add_plain_file(key, bytes);
  }

  StoredNode commit() override {
    peers_.require_same({}, "when it commits");
    if (real_) {
      const StoredNode root = real_->commit();
      peers_.broadcast(packed(std::visit([](const auto& node) { return node->writable(); }, root)));
      return root;
    }
    const Bytes writable = peers_.broadcast({});
    note_replaced(target_.child(member_));
    return open_stored(member_.empty() ? path_ : target_.child(member_).path(),
                       Unpacker(writable).take<bool>());
  }

 private:
  Ranks& peers_;
  const Config& config_;
  std::string path_;
  std::string member_;
  Location target_;
  std::shared_ptr<Draft> real_;
};

}  // namespace

Bytes packed_layout(const Layout& layout) {
  return packed(layout.chunk_shape, layout.block_shape, layout.codec, layout.favor,
                layout.keep_bits);
}

std::unique_ptr<Draft> begin_shared_draft(Ranks& peers, const Config& config,
                                          const std::string& path, const DraftOptions& options) {
  return std::make_unique<SharedDraft>(peers, config, path, options);
}

}  // namespace chunkwise::internal
