#include "cluster/collective/files/run_folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <iostream>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.hpp"
#include "format/changes.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr const char* kCheckpoints = "checkpoints";
constexpr const char* kMark = "chunkwise_run";
constexpr int kVersion = 1;

}  // namespace

RunFolder::RunFolder(const std::string& path) : files_(path) { static_cast<void>(exists()); }

RunFolder::~RunFolder() {
  try {
    if (process_ == getpid()) save_steps();
  } catch (const std::exception& error) {
    std::cerr << "chunkwise: " << kUnsavedWords << ": " << error.what() << '\n';
  }
}

void RunFolder::save_steps() {
  if (series_) series_->save();
}

std::string RunFolder::checkpoint_key(std::int64_t step) {
  return join_key(kCheckpoints, std::to_string(step));
}

std::vector<std::int64_t> RunFolder::checkpoints() const {
  return numbered_entries(files_.path(kCheckpoints));
}

bool RunFolder::exists() const {
  const Location location = locate(files_.path());
  const Finding found = inspect(location);
  if (found.is_vacant()) return false;
  if (found.kind == Finding::Kind::Zarr) {
    const Json attrs = parse_json(attrs_of(existing_document(location)));
    const Json* version = find_member(attrs, kMark);
    if (version != nullptr && *version == kVersion) return true;
    if (version != nullptr)
      fail<ValueError>("{} needs a later release of chunkwise", files_.path());
  } else if (const std::vector<std::string> names = location.store->list(location.key);
             !names.empty() && std::ranges::all_of(names, [](const std::string& name) {
               return name == RunFiles::kLock || name == RunFiles::kWork;
             })) {
    return false;  // A job got no further than this.
  }
  fail_exists(location, found.words + ", not a run");
}

void RunFolder::lock() {
  if (lock_) return;
  static_cast<void>(exists());
  make_durable_folders(files_.path());
  // An earlier job may have made the run's own folder and died before it could sync its name.
  sync_path(files_.path(".."));
  const std::string path = files_.path(RunFiles::kLock);
  File::open(path, O_RDWR | O_CREAT);
  PathLock lock = PathLock::attempt(path);
  if (lock.state() == PathLock::State::Busy) {
    throw IoError(fmt::format("{} is in use by another job", files_.path()), EWOULDBLOCK);
  }
  if (lock.state() != PathLock::State::Held) fail_io("lock", path, lock.failure());
  lock_.emplace(std::move(lock));
}

void RunFolder::lay_out() const {
  remove_path(files_.path(RunFiles::kWork));
  make_folders(files_.path(RunFiles::kWork));
  if (!exists()) {
    files_.replace(
        {{{kDocumentName, group_text(fmt::format(R"({{"{}": {}}})", kMark, kVersion))}}});
  }
  make_folders(files_.path(kCheckpoints));
  if (const std::string key = join_key(kCheckpoints, kDocumentName); !file_text(files_.path(key))) {
    files_.replace({{{key, group_text("{}")}}});
  }
  TimeSeries::lay_out(files_);
  // What a killed job renamed is there to be seen, but may not be durable yet.
  sync_path(files_.path(kCheckpoints));
  sync_path(files_.path(TimeSeries::kKey));
  sync_path(files_.path());
}

void RunFolder::begin_restart() {
  lock();
  lay_out();
}

RunFolder::MovedAside RunFolder::finish_restart(std::optional<std::int64_t> step) {
  const std::int64_t last = step.value_or(-1);
  std::optional<TimeSeries> series;
  std::string moved_steps;
  try {
    moved_steps = series.emplace(files_).resume_rewind();
    series->stage_rewind(last);
  } catch (const DataError& error) {
    fail<DataError>("{}; to restart with an empty series, move {} away", error.what(),
                    files_.path(TimeSeries::kKey));
  }
  may_write_ = false;
  series_.reset();
  // Checkpoints first: were a later one still there after a crash, its steps would be gone.
  std::vector<std::string> later;
  const std::vector<std::int64_t> all = checkpoints();
  for (const std::int64_t other : std::views::reverse(all)) {
    if (other <= last) break;
    later.push_back(checkpoint_key(other));
    note_replaced(locate(files_.path(later.back())));
  }
  const std::string aside = files_.vacant_aside();
  files_.put_aside(later, aside);
  if (std::string moved = series->rewind(last, aside); !moved.empty())
    moved_steps = std::move(moved);
  series_ = std::move(series);
  may_write_ = true;
  return {later.empty() ? "" : files_.path(aside),
          series_->timeline().steps.empty() ? moved_steps : ""};
}

TimeSeries& RunFolder::series_to_write() {
  if (series_) return *series_;
  lock();
  if (!may_write_ && exists()) {
    lock_.reset();
    fail_exists(locate(files_.path()), "a run; call restart before writing to it");
  }
  may_write_ = true;
  lay_out();
  return series_.emplace(files_);
}

std::string RunFolder::stage_checkpoint(std::int64_t step) {
  series_to_write();  // Locks the run and lays it out.
  if (const std::vector<std::int64_t> all = checkpoints(); !all.empty() && step <= all.back()) {
    fail<ValueError>("steps must increase, and {} has step {} already, so {} cannot follow",
                     files_.path(kCheckpoints), all.back(), step);
  }
  // Never the same name twice: on NFS, it could still lead another machine to the last checkpoint.
  return files_.fresh_stage(unique_suffix() + "-checkpoint");
}

void RunFolder::commit_checkpoint(std::int64_t step, const std::string& stage,
                                  const ArrayDocuments& arrays, const std::string& attrs,
                                  const std::string& chunk_lines) const {
  FileBatch batch(files_.path(stage));
  for (const auto& [name, document] : arrays) {
    for (const auto& [key, text] : array_files(name, document)) batch.put(key, text);
  }
  batch.put(kDocumentName, group_text(attrs, arrays));
  batch.put(kManifestName, Manifest::text(attrs, batch.record_lines() + chunk_lines));
  batch.sync();
  files_.install(stage, checkpoint_key(step));
}

void RunFolder::prune(std::int64_t keep) const {
  const std::vector<std::int64_t> all = checkpoints();
  for (const std::int64_t step :
       std::views::take(all, std::max<std::int64_t>(std::ssize(all) - keep, 0))) {
    files_.discard(checkpoint_key(step));
  }
}

}  // namespace chunkwise::internal::inline collective
