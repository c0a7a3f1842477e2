#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "format/formats.hpp"
#include "format/netcdf/hdf5/file_lock.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/hdf5/scales.hpp"
#include "format/netcdf/netcdf.hpp"
#include "format/netcdf/variable.hpp"
#include "format/netcdf/writing/attributes.hpp"
#include "format/netcdf/writing/compression.hpp"
#include "format/netcdf/writing/dimension_plan.hpp"
#include "format/netcdf/writing/final_check.hpp"
#include "format/netcdf/writing/names.hpp"
#include "format/netcdf/writing/stored_form.hpp"
#include "format/new_file.hpp"
#include "store/copying.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace hdf5 {
namespace {

/// What an array is called that is saved alone, since netCDF has arrays only in groups.
constexpr const char* kLoneName = "data";

/// Null unless the draft is a new member of a netCDF-4 file that is there.
InputFilePtr file_to_extend(const Location& target, const DraftOptions& options) {
  if (options.member.empty()) return nullptr;
  check_key(options.member);
  const Finding found = inspect(target);
  if (found.format == nullptr || found.format->open != open_hdf5 || !found.inner_key.empty()) {
    return nullptr;
  }
  return std::make_shared<InputFile>(target);
}

class NetcdfDraft final : public Draft, public KeepsNetcdfHabits {
 public:
  NetcdfDraft(const Location& target, const DraftOptions& options)
      : target_(target),
        root_(options.member),
        old_file_lock_(keep_writers_out(target)),
        original_(file_to_extend(target, options)),
        place_(target, ".nc",
               original_ ? DraftOptions{.overwrite = true, .starts_empty = options.starts_empty}
                         : options) {
    const std::string staged = place_.stage().file();
    if (original_) copy_to_file(*target.store, target.key, staged);
    const Lock lock;
    naming_path(target.path(), [&] {
      file_ = std::make_shared<OutputFile>(staged, original_ != nullptr, target.path());
      if (original_) make_way(target.child(root_), options.overwrite);
    });
    dimensions_.emplace(*file_);
  }

  [[nodiscard]] Layout adapt(const Layout& layout, const Coords& shape,
                             DType dtype) const override {
    const StoredForm form(dtype);
    return netcdf_layout(layout, shape, form.adds_axis() ? dtype : form.dtype());
  }

  void keep(NetcdfHabits habits) override { dimensions_->keep(std::move(habits)); }

  void add_group(const std::string& name, const Attrs& attrs) override {
    const Lock lock;
    write_attributes(file_->group(claim(name)), {parse_json(attrs.json), attrs.types}, {});
  }

  std::unique_ptr<BlockWriter> add_array(const std::string& name, const ArraySpec& spec) override {
    if (name.empty() && root_.empty()) root_ = kLoneName;
    const Lock lock;
    const std::string key = claim(name);
    const StoredForm form(spec.geometry.dtype);
    const Coords shape = form.shape_for(spec.geometry.shape);
    std::vector<std::string> dims = complete_dims(spec.dims, spec.geometry.shape);
    if (form.adds_axis()) dims.push_back(fmt::format("string{}", spec.geometry.dtype.itemsize()));
    const auto variable = std::make_shared<NewVariable>(
        NewVariable{parent_key(key), last_part(key), std::move(dims), shape});
    check_netcdf_name(variable->name, "a variable");
    (void)file_->group(variable->group);
    arrays_.insert(key);
    return begin_variable(file_, variable, spec, dimensions_->add(variable));
  }

  StoredNode commit() override {
    {
      const Lock lock;
      try {
        dimensions_->commit();
        file_->close();
        check_finished_file(place_.stage().file(), dimensions_->variables());
      } catch (const DataError& error) {
        file_->check_writes();
        fail<DataError>("{}: {}", file_->path(), error.what());
      }
    }
    // Another file may have taken the old one's place.
    const std::optional<PathLock> present_file_lock = keep_writers_out(target_);
    if (!original_) return place_.commit(root_);
    // Of two that add to one file, the second would drop what the first has added. Processes lock
    // the folder, since HDF5 locks the file for as long as any program reads it.
    static TurnMutex replacing;
    const std::scoped_lock lock(replacing);
    const std::optional<std::string> folder = target_.store->local_path(parent_key(target_.key));
    const auto turn = folder ? std::optional(PathLock::await(*folder)) : std::nullopt;
    original_->check_current();
    return place_.commit(root_);
  }

 private:
  void make_way(const Location& member, bool overwrite) const {
    const Id group = file_->group(parent_key(root_));
    const std::map<std::string, std::string> links = links_of(group);
    const auto old = links.find(last_part(root_));
    if (old == links.end() || is_bare_dimension(follow_link(group, old->second))) return;
    if (!overwrite) fail_needs_overwrite(member, {Finding::Kind::Other, "a variable or a group"});
    remove_member(group, old->second);
  }

  /// The key of a new member. Throws ValueError if it is taken, or an array is on the way to it.
  std::string claim(const std::string& name) {
    const std::string key = join_key(root_, name);
    if (!name.empty()) check_key(name);
    bool vacant = taken_.insert(key).second;
    for (std::string above = parent_key(key); !above.empty(); above = parent_key(above)) {
      vacant = vacant && !arrays_.contains(above);
      taken_.insert(above);
    }
    if (!vacant) fail<ValueError>("{}/{} clashes with another member", file_->path(), key);
    return key;
  }

  Location target_;
  std::string root_;
  std::optional<PathLock> old_file_lock_;
  InputFilePtr original_;
  NewFile place_;
  std::shared_ptr<OutputFile> file_;
  std::optional<DimensionPlan> dimensions_;
  std::set<std::string> taken_;
  std::set<std::string> arrays_;
};

}  // namespace
}  // namespace hdf5

std::unique_ptr<Draft> begin_netcdf_draft(const Location& target, const DraftOptions& options) {
  return std::make_unique<hdf5::NetcdfDraft>(target, options);
}

}  // namespace chunkwise::internal
