#include "store/files/folder_swap.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>

#include "base/fail.hpp"
#include "store/background.hpp"
#include "store/files/file.hpp"
#include "store/files/file_system.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSwapPrefix = ".chunkwise-swap.";

bool is_there(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

/// Sets errno if it returns false.
bool moved(const fs::path& from, const fs::path& to) {
  errno = file_system().rename(from, to, 0);
  return errno == 0;
}

/// The hidden folder of a swap of `target`. It holds "new", then "new" and "old", and then "old".
fs::path swap_folder_of(const fs::path& target) {
  const std::string name = target.filename();
  if (kSwapPrefix.size() + name.size() <= NAME_MAX) {
    return target.parent_path() / (std::string(kSwapPrefix) + name);
  }
  return target.parent_path() /
         fmt::format("{}swap-{:016x}", kTemporaryPrefix, std::hash<std::string>()(name));
}

/// Moves the old folder back to `target`, if the swap has stopped between its two steps.
void put_back(const fs::path& swap, const fs::path& target) {
  const fs::path old = swap / "old";
  if (!is_there(old) || !is_there(swap / "new") || is_there(target)) return;
  if (moved(old, target)) return sync_path(target.parent_path());
  const int code = errno;
  if (is_there(target)) return;  // Another process was quicker.
  throw IoError(fmt::format("an overwrite of {} was cut short, and the old data cannot be moved "
                            "back from {}: {}",
                            target.native(), old.native(), std::generic_category().message(code)),
                code);
}

/// Undoes a swap that has not put its new folder in place, and removes what it has left. If that
/// swap was only slow, its next step fails.
void wind_up(const fs::path& swap, const fs::path& target) {
  put_back(swap, target);
  sync_path(target.parent_path());  // What is in place must last before the other goes.
  const fs::path taken = swap.parent_path() / (std::string(kTemporaryPrefix) + unique_suffix());
  if (!moved(swap, taken)) return;
  put_back(taken, target);  // A slow swap may have moved it out just now.
  file_system().remove(taken);
}

/// Returns once no swap of `target` is under way, unless its folder cannot be removed.
void settle(const fs::path& target) {
  // A swap takes three renames, so one that lasts for seconds is taken for dead.
  constexpr int kLooks = 200;
  const fs::path swap = swap_folder_of(target);
  for (int look = 0; look < kLooks; ++look) {
    if (!is_there(swap)) return;
    sleep_or_stop(std::chrono::milliseconds(10));
  }
  wind_up(swap, target);
}

void swap_in_steps(const fs::path& fresh, const fs::path& target) {
  const fs::path own = fresh.parent_path() / "swap";
  const fs::path swap = swap_folder_of(target);
  const auto fail_with = [&](int code) { fail_io("replace", target.native(), code); };
  if (const int code = file_system().make_folder(own)) fail_with(code);
  if (!moved(fresh, own / "new")) fail_with(errno);
  sync_path(own);
  // The name is taken while another swap is under way.
  for (int tries = 1; !moved(own, swap); ++tries) {
    if ((errno != ENOTEMPTY && errno != EEXIST) || tries == 10) fail_with(errno);
    settle(target);
  }
  try {
    // After a power cut too, the old folder must be in its place or where readers look for it.
    sync_path(target.parent_path());
    if (!moved(target, swap / "old") || !moved(swap / "new", target)) fail_with(errno);
  } catch (const IoError&) {
    wind_up(swap, target);
    throw;
  }
  sync_entries(target, target.parent_path());
  if (!moved(swap, own)) wind_up(swap, target);
}

}  // namespace

void swap_folders(const std::string& fresh, const std::string& target) {
  const int code = file_system().rename(fresh, target, RENAME_EXCHANGE);
  if (code == EINVAL) return swap_in_steps(fresh, target);
  if (code != 0) fail_io("replace", target, code);
}

void restore_if_swapped_out(const std::string& path) {
  fs::path highest_absent;
  for (fs::path above = path; !is_there(above) && above.has_relative_path();
       above = above.parent_path()) {
    highest_absent = above;
  }
  if (!highest_absent.empty()) settle(highest_absent);
}

std::string swapped_entry(std::string_view entry) {
  return std::string(entry.starts_with(kSwapPrefix) ? entry.substr(kSwapPrefix.size()) : "");
}

}  // namespace chunkwise::internal
