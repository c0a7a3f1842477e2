#pragma once

#include <memory>
#include <string>

#include "format/file_array.hpp"
#include "format/tiff/image.hpp"

namespace chunkwise::internal::tiff {

inline constexpr std::string_view kKind = "a TIFF file";

/// The values of an image. A block is a tile, some strips, or some rows of an uncompressed strip.
class ImageValues final : public FileBlocks {
 public:
  /// Throws DataError if a page is stored in a way that is not supported. With `is_strict`, a
  /// segment or a page that the file leaves out is an error, and not the fill value.
  ImageValues(std::shared_ptr<const Image> image, std::string path, bool is_strict);

  [[nodiscard]] const std::shared_ptr<const Image>& image() const { return image_; }

  /// Only blocks of one file can be fetched together.
  [[nodiscard]] std::int64_t group_of(const Coords& block) const override;
  [[nodiscard]] RangePlan plan(std::span<const Coords> blocks) const override;

  [[nodiscard]] std::int64_t reader_bytes() const override { return reader_bytes_; }
  [[nodiscard]] Missing missing() const override {
    return is_strict_ ? Missing::Error : Missing::Auto;
  }
  [[nodiscard]] std::string codec_name() const override;
  [[nodiscard]] std::int64_t stored_bytes() const override;

 private:
  /// Where a block lies: its page, which may be null, and its box along that page's axes.
  struct Place {
    std::int64_t number;
    const Page* page;
    Box box;
  };

  [[nodiscard]] Place place_of(const Coords& block) const;
  [[nodiscard]] const OpenFile& file_of(const Coords& block) const;
  void read(const Coords& block, const Value& file, MutableBytes out, Scratch& scratch) const;
  void read_page(const Place& place, const Value& file, MutableBytes out, Scratch& scratch) const;
  void fill_absent(MutableBytes values) const;

  std::shared_ptr<const Image> image_;
  const Page& first_page_;
  bool is_strict_;
  std::int64_t reader_bytes_ = 0;
};

}  // namespace chunkwise::internal::tiff
