#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <new>
#include <numeric>

#include "api/state.hpp"
#include "api/wrapping.hpp"
#include "array/block_grid.hpp"
#include "array/memory_array.hpp"
#include "array/plain_source.hpp"
#include "array/portable_block.hpp"
#include "array/spill_array.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/scopes.hpp"
#include "codec/digest.hpp"
#include "runtime/cells.hpp"
#include "serial/form.hpp"

namespace chunkwise::internal {

namespace {

/// Dense strides with the axes in the same order, since cells follow the dense axis and fix the
/// order of additions. An axis that repeats one element goes on doing so.
Coords strides_like(const Coords& strides, const Coords& shape, DType dtype) {
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](int axis) { return std::abs(strides[axis]); });
  Coords dense(shape.size(), 0);
  auto step = static_cast<std::int64_t>(dtype.itemsize());
  for (const int axis : order) {
    if (strides[axis] != 0) dense[axis] = std::exchange(step, step * shape[axis]);
  }
  return dense;
}

/// Zeros, of which only the pages that are written take memory.
std::shared_ptr<void> untouched_memory(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {memory, [size](void* mapping) { munmap(mapping, size); }};
}

}  // namespace

void GraphWriter::write_source(const SourcePtr& source, bool writable) {
  using namespace std::string_view_literals;
  if (!introduce(source.get())) return;
  out_.put(source->shape(), source->dtype());
  const auto* array = dynamic_cast<const BlockArray*>(source.get());
  if (array != nullptr && (is_in_memory(*array) || is_spill(*array))) {
    out_.put("blocks"sv);
    write_blocks(*array);
  } else if (array != nullptr) {
    source->check_current();
    out_.put("stored"sv, source->description(), writable, static_cast<int>(source->missing()));
  } else if (const ForeignRead* read = foreign_read_of(*source)) {
    out_.put("foreign"sv, source->block_shape());
    write_callback(*read, "reads a foreign array");
  } else if (source->memory() != nullptr) {
    out_.put("plain"sv);
    write_plain(*source);
  } else {
    fail<TypeError>("an expression over {} cannot be serialised", source->description());
  }
}

GraphReader::Opened GraphReader::read_source() {
  return recall<Opened>([&]() -> Opened {
    const auto shape = in_.take<Coords>();
    const auto dtype = in_.take<DType>();
    const auto kind = in_.take<std::string>();
    if (kind == "stored") return read_stored(shape, dtype);
    if (kind == "blocks") return {read_blocks(shape, dtype), shape};
    if (kind == "plain") return {read_plain(shape, dtype), shape};
    if (kind != "foreign") fail_unknown(kind);
    const ForeignArray foreign{dtype, shape.to_shape(), in_.take<Shape>(),
                               read_callback<ForeignRead>()};
    return {node_of(wrap(foreign))->as<Load>()->source, shape};
  });
}

GraphReader::Opened GraphReader::read_stored(const Coords& shape, DType dtype) {
  const auto path = in_.take<std::string>();
  const StoredNode node = open_stored(path, in_.take<bool>());
  const auto* stored = std::get_if<std::shared_ptr<StoredArray>>(&node);
  if (stored == nullptr) fail<StaleError>("{} was an array, and is now a group", path);
  const int missing = in_.take<int>();
  if (missing < 0 || missing > static_cast<int>(Missing::Fill)) fail_unknown("missing option");
  (*stored)->set_missing(static_cast<Missing>(missing));
  const BlockArrayPtr now = (*stored)->blocks();
  if (now->dtype() != dtype || now->shape().size() != shape.size() ||
      exceeds(shape, now->shape())) {
    fail<StaleError>("{} was {} {} when the expression was serialised, and is now {} {}", path,
                     dtype.name(), to_string(shape), now->dtype().name(), to_string(now->shape()));
  }
  return {now, shape, *stored};
}

void GraphWriter::write_values(const BlockLayout& layout, ByteView values) {
  const Scratch::Frame frame(scratch_);
  if (purpose_ == Purpose::Restoring) {
    out_.put(encode_portable(layout, values, scratch_));
  } else {
    out_.put(
        digest_of(layout.dtype == string_ ? encode_portable(layout, values, scratch_) : values));
  }
}

// Each block that is needed and holds more than the fill value follows its number, and -1 ends
// them.

void GraphWriter::write_blocks(const BlockArray& array) {
  const ArrayGeometry& geometry = array.geometry();
  out_.put(geometry.chunk_shape, geometry.block_shape, geometry.fill_value);
  if (const auto needed = needed_.find(&array); needed != needed_.end()) {
    const Box blocks = cells_of(needed->second, geometry.block_shape);
    const Coords grid = grid_shape(geometry.shape, geometry.block_shape);
    const BlockLayout layout = block_layout(geometry);
    const AlignedBuffer values(layout.bytes());
    const std::unique_ptr<BlockReader> reader = array.reader();
    for (std::int64_t i = 0; i < product(blocks.shape); ++i) {
      const Coords block = position_in(blocks, i);
      const StringScope strings;
      reader->read(block, values.bytes(), scratch_);
      fill_outside(values.data(), layout.shape, cell_box(block, layout.shape, geometry.shape).shape,
                   geometry.fill_value);
      if (holds_only(values.bytes(), geometry.fill_value)) continue;
      out_.put(ravel(block, grid));
      write_values(layout, values.bytes());
    }
  }
  out_.put(-1);
}

SourcePtr GraphReader::read_blocks(const Coords& shape, DType dtype) {
  const ArrayGeometry geometry{shape, dtype, in_.take<Coords>(), in_.take<Coords>(),
                               in_.take<Scalar>()};
  const std::unique_ptr<BlockWriter> writer =
      create_in_memory(geometry, choose_codec(geometry, {}, Place::Memory, {}));
  const Coords grid = grid_shape(shape, geometry.block_shape);
  const BlockLayout layout = block_layout(geometry);
  const AlignedBuffer values(layout.bytes());
  std::unordered_map<std::int64_t, std::unique_ptr<ChunkWriter>> chunks;
  for (auto number = in_.take<std::int64_t>(); number >= 0; number = in_.take<std::int64_t>()) {
    const Coords block = unravel(number, grid);
    Coords place = cell_box(block, layout.shape, shape).start;
    for (int axis = 0; axis < place.size(); ++axis) place[axis] /= geometry.chunk_shape[axis];
    auto& chunk = chunks[ravel(place, grid_shape(shape, geometry.chunk_shape))];
    if (!chunk) chunk = writer->open_chunk(place);
    const StringScope strings;
    decode_portable(layout, in_.take<ByteView>(), values.bytes(), scratch_);
    chunk->put(block, values.bytes(), scratch_);
  }
  for (const auto& [number, chunk] : chunks) chunk->commit(scratch_);
  return writer->commit();
}

// The box that is needed comes in slabs, each after its own box.

void GraphWriter::write_plain(const Source& source) {
  const Strided& memory = *source.memory();
  const DType dtype = source.dtype();
  out_.put(strides_like(memory.strides, source.shape(), dtype));
  const auto needed = needed_.find(&source);
  if (needed == needed_.end()) {
    out_.put(0);
    return;
  }
  Box box = cells_of(needed->second, Coords(source.shape().size(), 1));
  for (int axis = 0; axis < box.shape.size(); ++axis) {
    if (memory.strides[axis] == 0) box.shape[axis] = 1;
  }
  constexpr std::int64_t kSlabElements = std::int64_t{1} << 16;
  const Coords slab = slab_of(box.shape, kSlabElements);
  const Coords slabs = grid_shape(box.shape, slab);
  const AlignedBuffer values(BlockLayout{slab, dtype}.bytes());
  out_.put(product(slabs));
  for (std::int64_t i = 0; i < product(slabs); ++i) {
    Box part = cell_box(unravel(i, slabs), slab, box.shape);
    for (int axis = 0; axis < slab.size(); ++axis) part.start[axis] += box.start[axis];
    copy_strided({values.data(), dense_strides(part.shape, dtype.itemsize())},
                 memory.at(part.start), part.shape, dtype.itemsize());
    const BlockLayout layout{part.shape, dtype};
    out_.put(part);
    write_values(layout, values.bytes().first(layout.bytes()));
  }
}

SourcePtr GraphReader::read_plain(const Coords& shape, DType dtype) {
  const auto strides = in_.take<Coords>();
  std::size_t size = dtype.itemsize();
  for (int axis = 0; axis < shape.size(); ++axis) {
    size = std::max(size, static_cast<std::size_t>(checked_multiply(strides[axis], shape[axis])));
  }
  const StringScope strings;
  const std::shared_ptr<void> owner = untouched_memory(size);
  const Strided memory{static_cast<std::byte*>(owner.get()), strides};
  for (std::size_t left = in_.take_length(); left > 0; --left) {
    const auto part = in_.take<Box>();
    const BlockLayout layout{part.shape, dtype};
    const Scratch::Frame frame(scratch_);
    const MutableBytes values = scratch_.take(layout.bytes());
    decode_portable(layout, in_.take<ByteView>(), values, scratch_);
    copy_strided(memory.at(part.start),
                 {values.data(), dense_strides(part.shape, dtype.itemsize())}, part.shape,
                 dtype.itemsize());
  }
  return std::make_shared<PlainSource>(
      shape, dtype, memory,
      std::make_shared<std::array<std::shared_ptr<void>, 2>>(std::array{owner, strings.owner()}));
}

}  // namespace chunkwise::internal
