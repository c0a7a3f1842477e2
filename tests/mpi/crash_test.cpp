// A run whose file system fails, or loses what was not synced, at each call in turn.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "chunkwise/storage.hpp"
#include "store/temporary_folder.hpp"
#include "store/unreliable_files.hpp"
#include "thread_ranks.hpp"

namespace chunkwise::internal {
namespace {

using Steps = std::vector<std::int64_t>;

Shape field_shape() { return {4}; }

/// The rewind to step 1 is followed by other values, so that a step from before it would show.
std::int64_t seed_of(std::int64_t step, int job) { return step + (step > 1 ? 10 * job : 0); }

/// Which arrays the step with a seed holds. `u` has chunks of its own for each step, and the others
/// are gathered. So axes of steps part and join, and `late` comes and goes.
bool holds(const std::string& name, std::int64_t seed) {
  if (name == "u") return seed != 2;
  return name == "late" ? seed >= 3 : seed != 12;
}

Dims array_names() { return {"small", "late", "u"}; }

mpi::Run open_run(mpi::Team& team, const mpi::Distribution& part, const std::string& root) {
  const auto refuse_damage = [](const std::string& words) {
    if (words.find("damaged") != std::string::npos) throw Error(words);
  };
  mpi::Run run(team, root + "/new/run", {.keep = 2, .warn = refuse_damage});
  run.define("u", part, {.layout = {.chunk_shape = Shape{2}, .codec = "none"}});
  run.define("small", part);
  run.define("late", part);
  return run;
}

/// Step 1 is written by a call for each array, and saved in between.
void write_step(mpi::Run& run, const mpi::Distribution& part, std::int64_t step,
                std::int64_t seed) {
  Share share(part, seed);
  mpi::Fields fields;
  for (const std::string& name : array_names()) {
    if (!holds(name, seed)) continue;
    if (seed == 1 && !fields.empty()) {
      run.timestep(step, std::exchange(fields, {}), static_cast<double>(seed));
      run.wait();
    }
    fields[name] = share.local();
  }
  run.timestep(step, fields, static_cast<double>(seed));
}

/// What a restart owes to the caller of the last call that has returned.
struct alignas(8) Promise {
  /// It finds this checkpoint or a newer one.
  int step = -1;
  /// It finds none of the first job's from after the rewind.
  bool rewound = false;
  /// The first job's last step is in the series, or aside.
  bool closed = false;

  auto operator<=>(const Promise&) const = default;
};

/// Two jobs. The first prunes, and leaves a step beyond its last checkpoint. The second rewinds.
/// A job ends at its first error, which is returned.
std::string simulate(mpi::Team& team, const std::string& root, std::atomic<Promise>& promise) {
  const mpi::Distribution part = team.distribute(field_shape(), {mpi::block});
  const auto tell = [&](Promise now) {
    if (team.rank() == 0) promise = now;
  };
  try {
    for (const int job : {0, 1}) {
      mpi::Run run = open_run(team, part, root);
      if (job == 1) {
        tell({1, false, true});
        run.restart(Share(part).fields(), 1);
        tell({1, true, true});
      }
      for (std::int64_t step = job == 0 ? 0 : 2; step < 4 - job; ++step) {
        write_step(run, part, step, seed_of(step, job));
        if (step == 3) break;
        run.checkpoint(step, Share(part, seed_of(step, job)).fields(),
                       fmt::format(R"({{"job":{}}})", job));
        tell({static_cast<int>(step), job == 1, job == 1});
      }
      run.close();
    }
  } catch (const IoError& error) {
    return error.what();
  }
  return "";
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(otherwise);
}

/// The seeds of the steps that a reader sees, after checking that each is whole.
Steps seeds_in(const std::string& path) {
  if (!std::filesystem::exists(path)) return {};
  const Group series = open_group(path, {.missing = "error"});
  const Dims names = series.names();
  const auto has = [&](const std::string& name) { return std::ranges::count(names, name) == 1; };
  if (!has("step") || !has("time")) return {};
  const Steps steps = series.array("step").to_vector<std::int64_t>();
  const std::vector<double> times = series.array("time").to_vector<double>();
  const Steps seeds(times.begin(), times.end());
  require(steps.size() == seeds.size(), "the series has more steps or times");
  for (std::size_t i = 0; i < steps.size(); ++i) {
    require(seeds[i] == 99 || seeds[i] % 10 == steps[i], "the series has wrong steps");
  }
  for (const std::string& name : array_names()) {
    Steps own;
    std::vector<double> expected;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (!holds(name, seeds[i])) continue;
      own.push_back(steps[i]);
      for (const double value : whole_values(field_shape(), seeds[i])) expected.push_back(value);
    }
    const std::int64_t rows = has(name) ? series.array(name).shape()[0] : 0;
    if (name == "u" && !seeds.empty() && seeds.back() == 1 && rows == std::ssize(own) - 1) {
      own.pop_back();  // The second call for that step has not come.
      expected.resize(own.size() * 4);
    }
    if (own.empty()) continue;
    require(has(name), "the series lacks an array");
    const Array array = series.array(name);
    require(array.to_vector<double>() == expected, "the series has wrong values");
    require(series.array(array.dims()[0]).to_vector<std::int64_t>() == own,
            "an array has wrong steps");
  }
  return seeds;
}

Steps whole_steps(const std::string& root) { return seeds_in(root + "/new/run/series"); }

Steps steps_aside(const std::string& root) {
  const std::string aside = root + "/new/run/aside";
  Steps all;
  for (const std::string& number : folder_names(aside)) {
    const Steps seeds = seeds_in(fmt::format("{}/{}/series", aside, number));
    all.insert(all.end(), seeds.begin(), seeds.end());
  }
  return all;
}

/// Restarts as one process and goes on for a step. Returns what is wrong, if anything is. What was
/// moved aside is owed only if a rename cannot lose both its names.
std::string fault_on_restart(const std::string& root, Promise promise, bool owes_aside = true) {
  try {
    whole_steps(root);
    const UnsyncedFiles files;
    mpi::Team team;
    const mpi::Distribution part = team.distribute(field_shape(), {mpi::block});
    mpi::Run run = open_run(team, part, root);
    Share u(part);
    const std::optional<mpi::Checkpoint> saved = run.restart(u.fields());
    const std::int64_t step = saved ? saved->step : -1;
    const int job = saved && saved->attrs == R"({"job":1})" ? 1 : 0;
    require(step >= promise.step, "an acknowledged checkpoint is lost");
    require(!promise.rewound || step == 1 || job == 1, "the rewind is undone");
    require(!saved || u == Share(part, seed_of(step, job)), "the checkpoint has wrong values");

    write_step(run, part, step + 1, 99);
    run.close();
    Steps expected;
    for (std::int64_t i = 0; i <= step; ++i) expected.push_back(seed_of(i, job));
    expected.push_back(99);
    require(whole_steps(root) == expected, "the series does not lead up to the checkpoint");
    if (owes_aside) {
      const bool has_last = std::ranges::count(steps_aside(root), 3) > 0;
      require(has_last || !promise.closed, "a step from before a close is lost");
    }
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string fault_in(const DiskImage& image, Promise promise, bool owes_aside) {
  const TemporaryFolder folder;
  write_image(image, folder.path());
  return fault_on_restart(folder.path(), promise, owes_aside);
}

using Cases = std::set<std::pair<DiskImage, Promise>>;

/// A restart deletes the work folder unread, so images that differ only there are one case.
DiskImage without_leftovers(DiskImage image) {
  std::erase_if(image, [](const auto& file) {
    const std::size_t at = file.first.find("/.work/");
    return at != std::string::npos && at + 7 < file.first.size();
  });
  return image;
}

/// Cuts the power before each call, in several ways. Returns the first fault.
std::string fault_after_power_cuts(ThreadJob job, const std::string& never_synced = "") {
  const TemporaryFolder folder;
  DiskModel disk(folder.path());
  UnreliableFiles files(folder.path(), &disk);
  files.has_plain_renames = job.options.dedicated;
  files.ignores_sync = [&](const std::string& path) {
    return !never_synced.empty() && path.ends_with(never_synced);
  };
  std::atomic<Promise> promise;
  Cases seen;
  std::vector<std::pair<DiskImage, Promise>> cases;
  const auto cut_power = [&] {
    for (const DiskImage& image : disk.after_power_cuts(2)) {
      const Promise now = promise;
      if (seen.emplace(without_leftovers(image), now).second) cases.emplace_back(image, now);
    }
    return false;
  };
  files.before_call = cut_power;
  job.run([&](mpi::Team& team) { EXPECT_EQ(simulate(team, folder.path(), promise), ""); });
  disk.look();
  cut_power();
  EXPECT_GT(cases.size(), 100U);
  for (const auto& [image, promised] : cases) {
    std::string fault = fault_in(image, promised, files.has_plain_renames);
    if (!fault.empty()) return fault;
  }
  return "";
}

ThreadJob part_time() { return {.ranks = 2}; }
ThreadJob dedicated() { return {.ranks = 3, .options = {.servers = 2, .dedicated = true}}; }

TEST(PowerCut, AtEachCallOfPartTimeServers) { EXPECT_EQ(fault_after_power_cuts(part_time()), ""); }

TEST(PowerCut, AtEachCallOfDedicatedServers) { EXPECT_EQ(fault_after_power_cuts(dedicated()), ""); }

TEST(PowerCut, ShowsAMissingSync) {
  for (const char* path :
       {"/checkpoints", "/manifest", "-checkpoint/u/c/1", "/series/u/c/0", "/series/small/c/0"}) {
    EXPECT_NE(fault_after_power_cuts({}, path), "") << path;
  }
}

DiskImage image_of(const std::string& root) {
  DiskImage image;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    const std::string key = entry.path().string().substr(root.size());
    if (entry.is_directory()) {
      image[key + '/'];
    } else {
      image[key] = file_text(entry.path()).value_or("");
    }
  }
  return image;
}

/// Fails one call, or all from that one on. Returns whether the run got that far. Many failures
/// leave the same files, so a restart is tried only on those that are not `seen` yet.
bool fail_at(ThreadJob job, int failing, bool for_good, Cases& seen) {
  SCOPED_TRACE(testing::Message() << "call " << failing);
  const TemporaryFolder folder;
  UnreliableFiles files(folder.path());
  int calls = 0;
  files.before_call = [&] {
    ++calls;
    return for_good ? calls >= failing : calls == failing;
  };
  std::atomic<Promise> promise;
  std::mutex mutex;
  std::set<std::string> errors;
  job.run([&](mpi::Team& team) {
    const std::string error = simulate(team, folder.path(), promise);
    const std::scoped_lock lock(mutex);
    errors.insert(error);
  });
  if (calls < failing) return false;
  EXPECT_EQ(errors.size(), 1U);
  for (const std::string& error : errors) {
    EXPECT_THAT(error, testing::ContainsRegex("rank .: cannot .*/.*: No space left on device"));
  }
  if (seen.emplace(without_leftovers(image_of(folder.path())), promise).second) {
    EXPECT_EQ(fault_on_restart(folder.path(), promise), "");
  }
  return true;
}

TEST(FullDisk, AtEachCallAllRanksThrowTheSameAndTheRunRestarts) {
  int failing = 1;
  Cases seen;
  while (fail_at(part_time(), failing, failing % 3 == 0, seen)) {
    if (failing % 4 == 0) fail_at(dedicated(), failing, failing % 3 != 0, seen);
    ++failing;
  }
  EXPECT_GT(failing, 200);
}

}  // namespace
}  // namespace chunkwise::internal
