#include "format/netcdf/hdf5/placements.hpp"

#include <utility>

#include "array/block_grid.hpp"
#include "base/text.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

class DatasetPlacement : public BlockPlacement {
 public:
  explicit DatasetPlacement(DatasetInFile dataset) : dataset_(std::move(dataset)) {}

  [[nodiscard]] std::int64_t stored_bytes() const final {
    const Lock lock;
    return static_cast<std::int64_t>(H5Dget_storage_size(open()));
  }

 protected:
  [[nodiscard]] const DatasetInFile& dataset() const { return dataset_; }
  [[nodiscard]] ReadFile::Object open() const { return dataset_.file->open(dataset_.address); }
  [[nodiscard]] Box box_of(const Coords& block) const {
    return cell_box(block, dataset_.block_shape, dataset_.shape);
  }
  [[nodiscard]] std::optional<ChunkPlace> find(const Coords& block) const {
    const Lock lock;
    return dataset_.file->find_chunk(dataset_.address, box_of(block).start);
  }

 private:
  DatasetInFile dataset_;
};

class RawChunks final : public DatasetPlacement {
 public:
  RawChunks(const DatasetInFile& where, Pipeline pipeline, bool filters_edges)
      : DatasetPlacement(where), pipeline_(std::move(pipeline)), filters_edges_(filters_edges) {}

  bool read(const Coords& block, MutableBytes out, Scratch& scratch) const override {
    const std::optional<ChunkPlace> place = find(block);
    if (!place) return false;
    const Scratch::Frame frame(scratch);
    const bool in_place = pipeline_.empty() && place->size == out.size();
    const MutableBytes stored = in_place ? out : scratch.take(place->size);
    dataset().file->bytes()->read(place->offset, stored);
    const bool filtered = filters_edges_ || box_of(block).shape == dataset().block_shape;
    pipeline_.decode(stored, filtered ? place->skipped_filters : UINT32_MAX, out, scratch);
    return true;
  }

  void expect(const Box& blocks) const override {
    RangeHints hints(*dataset().file->bytes());
    for (std::int64_t i = 0; i < product(blocks.shape) && !hints.full(); ++i) {
      if (const auto place = find(position_in(blocks, i))) hints.add(place->offset, place->size);
    }
    hints.flush();
  }

 private:
  Pipeline pipeline_;
  bool filters_edges_;
};

class LibraryBlocks final : public DatasetPlacement {
 public:
  LibraryBlocks(const DatasetInFile& where, ElementType type, bool chunked)
      : DatasetPlacement(where), type_(std::move(type)), chunked_(chunked) {}

  bool read(const Coords& block, MutableBytes out, Scratch& /*scratch*/) const override {
    const Lock lock;
    if (chunked_ && !find(block)) return false;
    const ReadFile::Object object = open();
    const std::pair<Id, Id> spaces = select_box(object, box_of(block), dataset().block_shape);
    const auto read = [&](void* values) {
      return H5Dread(object, type_.in_memory, spaces.second, spaces.first, H5P_DEFAULT, values);
    };
    if (type_.dtype != string_) return check(read(out.data())) >= 0;
    std::byte* next = out.data();
    for (const std::string& text : read_strings(out.size() / sizeof(StringHandle), read)) {
      write_text(string_, text, next);
      next += sizeof(StringHandle);
    }
    return true;
  }

 private:
  ElementType type_;
  bool chunked_;
};

class Nowhere final : public BlockPlacement {
 public:
  bool read(const Coords& /*block*/, MutableBytes /*out*/, Scratch& /*scratch*/) const override {
    return false;
  }
  [[nodiscard]] std::int64_t stored_bytes() const override { return 0; }
};

}  // namespace

std::shared_ptr<BlockPlacement> place_raw_chunks(const DatasetInFile& dataset, Pipeline pipeline,
                                                 bool filters_edges) {
  return std::make_shared<RawChunks>(dataset, std::move(pipeline), filters_edges);
}

std::shared_ptr<BlockPlacement> place_in_library(const DatasetInFile& dataset, ElementType type,
                                                 bool chunked) {
  return std::make_shared<LibraryBlocks>(dataset, std::move(type), chunked);
}

std::shared_ptr<BlockPlacement> place_nowhere() { return std::make_shared<Nowhere>(); }

}  // namespace chunkwise::internal::hdf5
