#include "api/contents.hpp"

#include <algorithm>

#include "api/evaluation.hpp"
#include "api/wrapping.hpp"
#include "array/block_grid.hpp"
#include "array/memory_array.hpp"
#include "array/patching.hpp"
#include "base/fail.hpp"
#include "chunkwise/scopes.hpp"
#include "format/conventions/markers.hpp"
#include "graph/elementwise.hpp"

namespace chunkwise::internal {

namespace {

NodePtr decoded(NodePtr stored, const CfDecoding& decoding) {
  if (decoding.reinterpret_as) stored = cast(stored, *decoding.reinterpret_as);
  NodePtr values = cast(stored, decoding.dtype);
  for (const Scalar& missing : decoding.missing) {
    values = select(call("equal", {stored, missing}), decoding.gap(), values);
  }
  if (decoding.scale) values = call("multiply", {values, *decoding.scale});
  if (decoding.offset) values = call("add", {values, *decoding.offset});
  return values;
}

/// Whether decoding only masks netCDF's default fill value, as in a copy of a variable of plain
/// floats. Decoded values can then be stored as they are.
bool masks_only_default_fill(const std::optional<CfDecoding>& decoding, const Scalar& fill_value) {
  return decoding && decoding->only_masks() && decoding->missing == std::vector{fill_value} &&
         fill_value.as<double>() == kDefaultFloatFill;
}

}  // namespace

NodePtr decoded_as(const NodePtr& stored, std::optional<CfDecoding> decoding, DType dtype) {
  if (!decoding) return cast(stored, dtype);
  if (decoding->only_masks() && (dtype.is_float() || dtype == int64)) decoding->dtype = dtype;
  return cast(decoded(stored, *decoding), dtype);
}

Contents::Contents(std::shared_ptr<StoredArray> stored, bool decode)
    : stored_(std::move(stored)), decodes_(decode) {
  if (!decode) return;
  follow_stored();
  decodes_ = decoding_ || !stored_->writable();
}

void Contents::follow_stored() const {
  // Counted first, so that a change from here on is seen by the next call.
  const std::uint64_t changes = decodes_ ? stored_->metadata_changes() : 0;
  BlockArrayPtr newest = stored_->blocks();
  if (newest == blocks_ && (!decodes_ || changes == decoded_changes_)) return;
  try {
    if (decodes_)
      decoding_ = cf_decoding({stored_->attrs(), stored_->attr_types()}, newest->dtype());
  } catch (const DataError& error) {
    fail<DataError>("{}: {}", stored_->path(), error.what());
  }
  node_ = decoding_ ? decoded(load(newest), *decoding_) : load(newest);
  blocks_ = std::move(newest);
  decoded_changes_ = changes;
}

NodePtr Contents::node() const {
  const std::scoped_lock lock(mutex_);
  if (stored_) follow_stored();
  return node_;
}

std::optional<CfDecoding> Contents::decoding() const {
  if (!decodes_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  follow_stored();
  return decoding_;
}

BlockArrayPtr Contents::blocks() const {
  if (stored_) return stored_->blocks();
  const std::scoped_lock lock(mutex_);
  return blocks_;
}

Scalar Contents::fill_value() const {
  if (const std::optional<CfDecoding> now = decoding()) return now->gap();
  const BlockArrayPtr own = blocks();
  return own ? own->geometry().fill_value : Scalar::zero(node()->dtype());
}

std::unique_lock<TurnMutex> Contents::lock_for_writing() {
  if (decodes_ && (stored_->writable() || decoding()) &&
      !masks_only_default_fill(decoding(), blocks()->geometry().fill_value)) {
    fail<ValueError>(
        "{} is read-only because its values are decoded by CF attributes; open it with "
        "decode=False to write",
        stored_->path());
  }
  if (stored_ && !stored_->writable()) {
    fail<ValueError>("{} is read-only; open it with mode=\"r+\" to write", stored_->path());
  }
  if (wrapped_ && !wrapped_writable_) fail<ValueError>("assignment destination is read-only");
  return std::unique_lock(stored_ ? stored_->writer_lock() : writer_);
}

void Contents::redefine(NodePtr expression) {
  BlockArrayPtr none;
  const std::scoped_lock lock(mutex_);
  node_.swap(expression);
  blocks_.swap(none);
}

void Contents::adopt(BlockArrayPtr blocks) {
  if (stored_) return;
  // The old values are released after the lock, since that may call into the owner of a buffer.
  NodePtr node = load(blocks);
  const std::scoped_lock lock(mutex_);
  node_.swap(node);
  blocks_.swap(blocks);
}

BlockArrayPtr Contents::own_blocks() {
  if (wrapped_) fail<ValueError>("cannot resize an array that wraps other memory");
  if (!is_expression()) return blocks();
  const NodePtr values = node();
  const auto* repeated =
      values->as<View>() != nullptr ? values->inputs().front()->as<Constant>() : nullptr;
  if (repeated != nullptr && !values->dtype().is_text()) {
    const ArrayGeometry geometry =
        choose_geometry(values->shape(), values->dtype(), fill_value(), {}, {});
    adopt(
        filled_in_memory(geometry, choose_codec(geometry, {}, Place::Memory, {}), repeated->value));
  } else {
    const auto target = compressed_target(values, fill_value(), {});
    evaluate({{values, target}});
    adopt(target->result());
  }
  return blocks();
}

Alias Contents::alias_of(const Source& source) const {
  if (!stored_) return Alias::None;
  if (stored_->is_read_by(source)) return Alias::Same;
  return foreign_read_of(source) != nullptr ? Alias::Unknown : Alias::None;
}

void Contents::assign(const Assignment& assignment) {
  const StringScope strings;
  if (wrapped_) {
    assign_memory(config(), assignment, *wrapped_);
  } else if (stored_) {
    Alias reads = Alias::None;
    for (const NodePtr& part : Node::in_dependency_order({&assignment.values, 1})) {
      const auto* loaded = part->as<Load>();
      const Alias alias = loaded != nullptr ? alias_of(*loaded->source) : Alias::None;
      if (alias != Alias::None && reads != Alias::Same) reads = alias;
    }
    assign_stored(assignment.selection, assignment.count, reads, [&] { return assignment; });
  } else if (assignment.mask) {
    // Nobody else writes to compressed memory, so the other elements can be written back.
    const NodePtr old = view(load(own_blocks()), assignment.selection);
    assign({assignment.selection, select(assignment.mask, assignment.values, old)});
  } else {
    resize(node()->shape(), assignment);
  }
}

void Contents::update(const IndexMap& selection, const std::function<NodePtr()>& compute) {
  const StringScope strings;
  const auto make = [&] { return Assignment{selection, compute()}; };
  if (stored_) {
    assign_stored(selection, product(selection.shape), Alias::Same, make);
  } else {
    assign(make());
  }
}

void Contents::assign_stored(const IndexMap& selection, std::int64_t count, Alias reads,
                             const std::function<Assignment()>& make) {
  const BlockArrayPtr old = blocks();
  const auto& shared = dynamic_cast<const SharedArray&>(*old);
  const Box chunks = cells_of(selection.hull(), old->geometry().chunk_shape);
  // Cut short, an assignment that reads its target cannot be repeated, and may have lost values. So
  // it is made in a copy, if that costs at most twice as much. One chunk changes at once anyway.
  const bool at_once =
      reads != Alias::None && product(chunks.shape) > 1 && count > product(old->shape()) / 2;
  const std::unique_ptr<BlockWriter> writer =
      at_once ? shared.update_at_once() : shared.update_chunks(chunks, reads == Alias::Same);
  assign_blocks(config(), make(), old, *writer,
                [&](const Source& source) { return at_once ? Alias::None : alias_of(source); });
  writer->commit();
}

void Contents::resize(const Coords& shape, const std::optional<Assignment>& assignment) {
  const StringScope strings;
  const BlockArrayPtr old = own_blocks();
  const std::unique_ptr<BlockWriter> writer = old->update(shape);
  if (assignment) {
    // An append changes none of the values that a wrapped array could show.
    assign_blocks(config(), *assignment, old, *writer, [&](const Source& source) {
      return alias_of(source) == Alias::Same ? Alias::Same : Alias::None;
    });
  }
  adopt(writer->commit());
}

void Contents::replace(const NodePtr& values) {
  const BlockArrayPtr old = own_blocks();
  std::unique_ptr<BlockWriter> writer = old->replace(values->shape());
  const auto target = std::make_shared<ArrayTarget>(
      old->description(), [&](const auto&) { return writer->geometry(); },
      [&](const auto&, const auto&) { return std::move(writer); });
  evaluate({{values, target}});
  adopt(target->result());
}

}  // namespace chunkwise::internal
