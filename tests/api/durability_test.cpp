// Ordinary changes to stored arrays, on a file system that fails at each call in turn, or loses
// there what was not synced.

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <future>

#include "chunkwise/chunkwise.hpp"
#include "store/temporary_folder.hpp"
#include "store/unreliable_files.hpp"

namespace chunkwise::internal {
namespace {

constexpr std::int64_t kChunkRows = 2;

/// Rows of two numbers, which count up from `first`.
Array rows(std::int64_t count, std::int64_t first) {
  return reshape(arange(first, first + 2 * count), {count, 2});
}

Array writable(const std::string& path) { return open_array(path, {.mode = "r+"}); }

struct Change {
  std::string name;
  std::function<void(const std::string& path)> run;
  /// Where the array lies below the test's folder. It is saved there first, unless it `is_new`.
  std::string key = "a";
  bool is_new = false;
  std::string format{};
  /// Whether each chunk may be old or new on its own.
  bool by_chunks = false;
};

std::ostream& operator<<(std::ostream& out, const Change& change) { return out << change.name; }

SaveOptions options_for(const std::string& path, const std::string& format = "") {
  SaveOptions options{.format = format, .overwrite = true};
  if (path.find('.') == std::string::npos) options.chunk_shape = Shape{kChunkRows, 2};
  return options;
}

void save_new(const std::string& path) { rows(4, 100).save(path, options_for(path)); }
void assign(const std::string& path) { writable(path).assign({Slice{1, 5}, 1}, -1); }
void append(const std::string& path) { writable(path).append(rows(4, 100)); }

void reverse(const std::string& path) {
  Array array = writable(path);
  array.assign({ellipsis}, array[{Slice{{}, {}, -1}}]);
}

std::string group_of(const std::string& path) { return path.substr(0, path.rfind("/group/") + 6); }
void save_member(const std::string& path) { rows(4, 100).save(group_of(path), {.name = "in/a"}); }

void erase_member(const std::string& path) {
  Group group = open_group(group_of(path), {.mode = "r+"});
  group.erase("a");
}

std::vector<Change> changes() {
  return {
      {"save", save_new, "new/folders/a", true},
      {"save_member", save_member, "group/in/a", true},
      {"save_npy", save_new, "new/a.npy", true},
      {"overwrite", save_new},
      {"overwrite_member", save_new, "group/a"},
      {"overwrite_npy", save_new, "a.npy"},
      {"overwrite_zip", save_new, "a.zip"},
      {"overwrite_b2nd", save_new, "a.b2nd"},
      {"overwrite_netcdf", save_new, "a.nc"},
      {.name = "assign", .run = assign, .by_chunks = true},
      {.name = "assign_zarr2", .run = assign, .format = "zarr2", .by_chunks = true},
      {"reverse", reverse},
      {"append", append},
      {"append_member", append, "group/a"},
      {.name = "append_zarr2", .run = append, .format = "zarr2"},
      {"shrink", [](const std::string& path) { writable(path).resize({1, 2}); }},
      {"insert", [](const std::string& path) { writable(path).insert(1, 7); }},
      {"set_attrs", [](const std::string& path) { writable(path).set_attrs(R"({"new":1})"); }},
      {"erase_member", erase_member, "group/a"},
  };
}

/// What a reader finds: the attributes and then the values of each chunk, or an error.
using Sight = std::vector<std::string>;

Sight sight_of(const std::string& path) try {
  // netCDF has arrays only in groups.
  const Array array =
      open_array(path.ends_with(".nc") ? path + "/data" : path, {.missing = "error"});
  Sight sight{array.attrs()};
  for (std::int64_t row = 0; row < array.shape()[0]; row += kChunkRows) {
    const auto values = array[{Slice{row, row + kChunkRows}}].to_vector<std::int64_t>();
    sight.push_back(fmt::format("{}", values));
  }
  return sight;
} catch (const IoError& error) {
  return {error.code() == ENOENT && !std::filesystem::exists(path) ? "absent" : error.what()};
} catch (const Error& error) {
  return {error.what()};
}

/// Whether growing the array shows anything of what a change that was cut short has left.
bool leaves_values_beyond_edge(const std::string& path) {
  Array array = writable(path);
  const std::int64_t length = array.shape()[0];
  array.resize({12, 2});
  return std::ranges::any_of(array[{Slice{length, 12}}].to_vector<std::int64_t>(), std::identity());
}

/// No reader looks into hidden files, except for those of a swap.
DiskImage without_leftovers(DiskImage image) {
  std::erase_if(image, [](const auto& file) {
    const std::size_t hidden = file.first.find("/.chunkwise-");
    return hidden != std::string::npos && hidden != file.first.find("/.chunkwise-swap.");
  });
  return image;
}

class Durability : public testing::TestWithParam<Change> {
 protected:
  Durability() {
    const TemporaryFolder folder;
    const std::string path = prepare(folder);
    old_ = sight_of(path);
    change.run(path);
    new_ = sight_of(path);
    EXPECT_NE(old_, new_);
  }

  /// Returns the array's path.
  [[nodiscard]] std::string prepare(const TemporaryFolder& folder) const {
    const std::string path = folder.path() + '/' + change.key;
    if (change.is_new) return path;
    SaveOptions options = options_for(change.key, change.format);
    if (change.key == "group/a") options.name = "a";
    rows(5, 1).save(options.name.empty() ? path : group_of(path), options);
    return path;
  }

  [[nodiscard]] bool is_new(const Sight& sight) const { return sight == new_; }

  [[nodiscard]] bool is_old_or_new(const Sight& sight) const {
    if (!change.by_chunks || sight.size() != old_.size()) return sight == old_ || sight == new_;
    for (std::size_t i = 0; i < sight.size(); ++i) {
      if (sight[i] != old_[i] && sight[i] != new_[i]) return false;
    }
    return true;
  }

  /// What is wrong with a disk, if anything is.
  [[nodiscard]] std::string fault_in(const DiskImage& image, bool has_returned) const {
    const TemporaryFolder folder;
    write_image(image, folder.path());
    const std::string path = folder.path() + '/' + change.key;
    const Sight sight = sight_of(path);
    if (!(has_returned ? is_new(sight) : is_old_or_new(sight))) return fmt::format("{}", sight);
    const bool resizes = change.name.starts_with("append") || change.name == "shrink";
    return resizes && leaves_values_beyond_edge(path) ? "old values come back" : "";
  }

  /// Cuts the power before each call and after the last. Returns the first fault.
  [[nodiscard]] std::string fault_after_power_cuts(
      const std::function<void(UnreliableFiles&)>& set_up) const {
    const TemporaryFolder folder;
    const std::string path = prepare(folder);
    DiskModel disk(folder.path());
    std::map<DiskImage, bool> cases;
    const auto cut_power = [&](bool has_returned) {
      for (const DiskImage& image : disk.after_power_cuts(12)) {
        cases[without_leftovers(image)] = has_returned;
      }
      return false;
    };
    {
      UnreliableFiles files(folder.path(), &disk);
      set_up(files);
      files.before_call = [&] { return cut_power(false); };
      change.run(path);
    }
    disk.look();
    cut_power(true);
    // All at once, since a reader waits for seconds before it undoes a swap.
    std::vector<std::future<std::string>> faults;
    faults.reserve(cases.size());
    for (const auto& one : cases) {
      faults.push_back(
          std::async(std::launch::async, [&] { return fault_in(one.first, one.second); }));
    }
    for (std::future<std::string>& fault : faults) {
      if (std::string words = fault.get(); !words.empty()) return words;
    }
    return "";
  }

  /// Fails one call, or all from that one on. Returns whether the change got that far.
  [[nodiscard]] bool fail_at(int failing, bool for_good) const {
    SCOPED_TRACE(testing::Message() << "call " << failing << (for_good ? " and later ones" : ""));
    const TemporaryFolder folder;
    const std::string path = prepare(folder);
    DiskModel disk(folder.path());
    UnreliableFiles files(folder.path(), &disk);
    int calls = 0;
    files.before_call = [&] { return ++calls == failing || (for_good && calls > failing); };
    bool has_returned = true;
    try {
      change.run(path);
    } catch (const IoError& error) {
      EXPECT_EQ(error.code(), ENOSPC) << error.what();
      has_returned = false;
    }
    files.before_call = [] { return false; };
    const Sight sight = sight_of(path);
    EXPECT_TRUE(has_returned ? is_new(sight) : is_old_or_new(sight)) << fmt::format("{}", sight);
    // What the failure has left must not keep a second try from being durable.
    if (!is_new(sight)) {
      change.run(path);
      has_returned = true;
    }
    disk.look();
    std::set<DiskImage> images;
    for (const DiskImage& image : disk.after_power_cuts(2)) images.insert(without_leftovers(image));
    for (const DiskImage& image : images) EXPECT_EQ(fault_in(image, has_returned), "");
    return calls >= failing;
  }

  const Change& change = GetParam();

 private:
  UnsyncedFiles files_;
  Sight old_;
  Sight new_;
};

INSTANTIATE_TEST_SUITE_P(Each, Durability, testing::ValuesIn(changes()),
                         [](const auto& test) { return test.param.name; });

TEST_P(Durability, APowerCutLeavesTheOldOrTheNewAndAfterTheCallTheNew) {
  EXPECT_EQ(fault_after_power_cuts([](UnreliableFiles&) {}), "");
}

TEST_P(Durability, TheSameHoldsWhereFoldersCannotBeExchanged) {
  EXPECT_EQ(fault_after_power_cuts([](UnreliableFiles& files) { files.has_plain_renames = true; }),
            "");
}

TEST_P(Durability, APowerCutShowsThatSyncsAreMissing) {
  const auto drop_syncs = [](UnreliableFiles& files) {
    files.ignores_sync = [](const std::string&) { return true; };
  };
  EXPECT_NE(fault_after_power_cuts(drop_syncs), "");
}

TEST_P(Durability, AFailingCallLeavesTheOldOrTheNewAndASecondTryIsDurable) {
  int failing = 1;
  while (fail_at(failing, false) && fail_at(failing, true)) ++failing;
  EXPECT_GT(failing, 3);
}

}  // namespace
}  // namespace chunkwise::internal
