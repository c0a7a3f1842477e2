#include <cerrno>
#include <utility>

#include "base/fail.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/blosc2/values.hpp"
#include "format/markers.hpp"
#include "store/kept_file.hpp"

namespace chunkwise::internal {

namespace {

std::unique_ptr<Value> open_unless_folder(const Location& location) {
  try {
    return kept_file(location.store->open(location.key));
  } catch (const IoError& error) {
    if (error.code() != EISDIR) throw;
    return nullptr;
  }
}

class Blosc2Array final : public StoredArray {
 public:
  Blosc2Array(BlockArrayPtr values, Blosc2Labels labels)
      : values_(std::move(values)),
        dims_(std::move(labels.dims)),
        attrs_(Attrs::parse(labels.attrs)) {
    imply_default_fill(attrs_.types, labels.fill_value, false);
  }

  [[nodiscard]] std::string path() const override { return values_->description(); }
  [[nodiscard]] bool writable() const override { return false; }
  [[nodiscard]] BlockArrayPtr blocks() const override { return values_; }
  [[nodiscard]] bool is_read_by(const Source& source) const override {
    return &source == values_.get();
  }
  [[nodiscard]] TurnMutex& writer_lock() const override { fail_blosc2_read_only(path()); }
  [[nodiscard]] std::vector<std::string> dims() const override { return dims_; }
  [[nodiscard]] std::string attrs() const override { return attrs_.json; }
  [[nodiscard]] AttrTypes attr_types() const override { return attrs_.types; }
  void set_dims(const std::vector<std::string>& /*dims*/) override {
    fail_blosc2_read_only(path());
  }
  void set_attrs(const std::string& /*json*/) override { fail_blosc2_read_only(path()); }

 private:
  BlockArrayPtr values_;
  std::vector<std::string> dims_;
  Attrs attrs_;
};

}  // namespace

std::optional<StoredNode> open_blosc2(const Location& file, const std::string& inner) {
  if (!inner.empty()) return std::nullopt;
  std::shared_ptr<const Value> value = open_unless_folder(file);
  const Location main = value ? file : file.child(kBlosc2IndexFile);
  if (!value) value = kept_file(file.store->open(main.key));
  if (!value) return std::nullopt;
  try {
    Blosc2Frame frame = read_frame(*value);
    const Blosc2Grid grid = grid_of(frame);
    Blosc2Labels labels = labels_of(std::exchange(frame.variable_metalayers, {}), grid);
    const Location place = frame.is_directory ? main.parent() : file;
    const auto values = make_blosc2_values(place, value, std::move(frame), grid, labels.fill_value);
    return std::make_shared<Blosc2Array>(values, std::move(labels));
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    fail<DataError>("{}: {}", file.path(), error.what());
  }
}

}  // namespace chunkwise::internal
