#include <fcntl.h>

#include <utility>

#include "store/bridge/bridge.hpp"
#include "store/files/file.hpp"
#include "store/held_value.hpp"

namespace chunkwise::internal {

namespace {

/// It counts as held, so that its bytes wait in the page cache, and not in fresh memory of ours.
/// Thousands may wait at once, so none keeps its file open.
class FilePartValue final : public Value, public HeldValue {
 public:
  explicit FilePartValue(FilePart part) : part_(std::move(part)) {}

  [[nodiscard]] std::uint64_t size() const override { return part_.size; }
  [[nodiscard]] bool is_held_whole() const override { return true; }

  void read(std::uint64_t offset, MutableBytes out) const override {
    check_range(offset, out.size());
    File::open(part_.path, O_RDONLY).read(part_.offset + offset, out);
  }

 private:
  FilePart part_;
};

}  // namespace

std::unique_ptr<Value> open_file_part(FilePart part, FirstRead first) {
  if (first.then == FirstRead::Then::Whole) {
    File::open(part.path, O_RDONLY).start_reading(part.offset, part.size);
  }
  return std::make_unique<FilePartValue>(std::move(part));
}

}  // namespace chunkwise::internal
