#include "format/netcdf/hdf5/placements.hpp"

#include <algorithm>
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
    const auto place = dataset_.file->find_chunk(dataset_.address, box_of(block).start);
    if (!place && !is_known_sparse_) check_sparse();
    return place;
  }

 private:
  /// The index that netCDF uses has no checksum, and a damaged key hides its chunk.
  void check_sparse() const {
    const ReadFile::Object object = open();
    hsize_t listed = 0;
    check(H5Dget_num_chunks(object, Id(H5Dget_space(object)), &listed));
    if (std::cmp_greater_equal(listed, product(grid_shape(dataset_.shape, dataset_.block_shape)))) {
      throw DataError("the index of its chunks is damaged: it counts them all, but lacks this one");
    }
    is_known_sparse_ = true;
  }

  DatasetInFile dataset_;
  mutable bool is_known_sparse_ = false;
};

class RawChunks final : public DatasetPlacement {
 public:
  RawChunks(const DatasetInFile& where, Pipeline pipeline, bool filters_edges)
      : DatasetPlacement(where), pipeline_(std::move(pipeline)), filters_edges_(filters_edges) {}

  bool read(const Coords& block, const Value& file, MutableBytes out,
            Scratch& scratch) const override {
    const std::optional<ChunkPlace> place = find(block);
    if (!place) return false;
    const Scratch::Frame frame(scratch);
    const bool in_place = pipeline_.empty() && place->size == out.size();
    const MutableBytes stored = in_place ? out : scratch.take(place->size);
    file.read(place->offset, stored);
    const bool filtered = filters_edges_ || box_of(block).shape == dataset().block_shape;
    pipeline_.decode(stored, filtered ? place->skipped_filters : UINT32_MAX, out, scratch);
    return true;
  }

  [[nodiscard]] std::vector<ByteRange> ranges(const Coords& block) const override {
    const std::optional<ChunkPlace> place = find(block);
    if (!place) return {};
    return {{place->offset, place->size}};
  }

 private:
  Pipeline pipeline_;
  bool filters_edges_;
};

class LibraryBlocks final : public DatasetPlacement {
 public:
  LibraryBlocks(const DatasetInFile& where, Id type, bool chunked)
      : DatasetPlacement(where), type_(std::move(type)), chunked_(chunked) {}

  bool read(const Coords& block, const Value& /*file*/, MutableBytes out,
            Scratch& /*scratch*/) const override {
    const Lock lock;
    if (chunked_ && !find(block)) return false;
    const ReadFile::Object object = open();
    const auto [in_file, in_memory] = select_box(object, box_of(block), dataset().block_shape);
    check(H5Dread(object, type_, in_memory, in_file, H5P_DEFAULT, out.data()));
    return true;
  }

 private:
  Id type_;
  bool chunked_;
};

class Strings final : public DatasetPlacement {
 public:
  Strings(const DatasetInFile& where, std::shared_ptr<const BlockPlacement> references)
      : DatasetPlacement(where), references_(std::move(references)) {}

  bool read(const Coords& block, const Value& file, MutableBytes out,
            Scratch& scratch) const override {
    const Addressing& addressing = dataset().file->addressing();
    const std::size_t step = addressing.reference_bytes();
    const Scratch::Frame frame(scratch);
    const MutableBytes references = scratch.take(out.size() / sizeof(StringHandle) * step);
    if (!references_->read(block, file, references, scratch)) return false;
    std::ranges::fill(out, std::byte{0});
    GlobalHeap heap(*dataset().file->bytes(), addressing);
    // What lies beyond the edge may lead anywhere.
    const Coords inside = box_of(block).shape;
    for (std::int64_t i = 0; i < product(inside); ++i) {
      const std::int64_t at = ravel(unravel(i, inside), dataset().block_shape);
      write_text(string_, heap.text(&references[at * step]), &out[at * sizeof(StringHandle)]);
    }
    return true;
  }

  [[nodiscard]] std::vector<ByteRange> ranges(const Coords& block) const override {
    return references_->ranges(block);
  }

 private:
  std::shared_ptr<const BlockPlacement> references_;
};

class Nowhere final : public BlockPlacement {
 public:
  bool read(const Coords& /*block*/, const Value& /*file*/, MutableBytes /*out*/,
            Scratch& /*scratch*/) const override {
    return false;
  }
  [[nodiscard]] std::int64_t stored_bytes() const override { return 0; }
};

}  // namespace

std::shared_ptr<BlockPlacement> place_raw_chunks(const DatasetInFile& dataset, Pipeline pipeline,
                                                 bool filters_edges) {
  return std::make_shared<RawChunks>(dataset, std::move(pipeline), filters_edges);
}

std::shared_ptr<BlockPlacement> place_in_library(const DatasetInFile& dataset, Id type,
                                                 bool chunked) {
  return std::make_shared<LibraryBlocks>(dataset, std::move(type), chunked);
}

std::shared_ptr<BlockPlacement> place_strings(const DatasetInFile& dataset,
                                              std::shared_ptr<const BlockPlacement> references) {
  return std::make_shared<Strings>(dataset, std::move(references));
}

std::shared_ptr<BlockPlacement> place_nowhere() { return std::make_shared<Nowhere>(); }

}  // namespace chunkwise::internal::hdf5
