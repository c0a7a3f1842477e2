// A run whose file system fails, or loses what was not synced, at each call in turn.

#include <gmock/gmock.h>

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

mpi::Run open_run(mpi::Team& team, const mpi::Distribution& part, const std::string& root) {
  mpi::Run run(team, root + "/new/run",
               {.keep = 2, .warn = [](const std::string& words) { throw Error(words); }});
  run.define("u", part, {.layout = {.chunk_shape = Shape{2}, .codec = "none"}});
  return run;
}

/// What a restart owes to the caller of the last call that has returned.
struct alignas(8) Promise {
  /// It finds this checkpoint or a newer one.
  int step = -1;
  /// It finds none of the first job's from after the rewind.
  bool rewound = false;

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
        tell({1, false});
        run.restart(Share(part).fields(), 1);
        tell({1, true});
      }
      for (std::int64_t step = job == 0 ? 0 : 2; step < 4 - job; ++step) {
        Share u(part, seed_of(step, job));
        run.timestep(step, u.fields(), static_cast<double>(seed_of(step, job)));
        if (step == 3) break;
        run.checkpoint(step, u.fields(), fmt::format(R"({{"job":{}}})", job));
        tell({static_cast<int>(step), job == 1});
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
Steps whole_steps(const std::string& root) {
  const std::string path = root + "/new/run/series";
  if (!std::filesystem::exists(path)) return {};
  const Group series = open_group(path, {.missing = "error"});
  if (series.names() != Dims{"step", "time", "u"}) return {};
  Steps seeds;
  std::vector<double> expected;
  for (const double time : series.array("time").to_vector<double>()) {
    seeds.push_back(static_cast<std::int64_t>(time));
    for (const double value : whole_values(field_shape(), seeds.back())) expected.push_back(value);
  }
  require(series.array("u").to_vector<double>() == expected, "the series has wrong values");
  Steps counted(seeds.size());
  std::iota(counted.begin(), counted.end(), 0);
  require(series.array("step").to_vector<std::int64_t>() == counted, "the series has wrong steps");
  return seeds;
}

/// Restarts as one process and goes on for a step. Returns what is wrong, if anything is.
std::string fault_on_restart(const std::string& root, Promise promise) {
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

    run.timestep(step + 1, Share(part, 99).fields(), 99);
    run.close();
    Steps expected;
    for (std::int64_t i = 0; i <= step; ++i) expected.push_back(seed_of(i, job));
    expected.push_back(99);
    require(whole_steps(root) == expected, "the series does not lead up to the checkpoint");
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string fault_in(const DiskImage& image, Promise promise) {
  const TemporaryFolder folder;
  write_image(image, folder.path());
  return fault_on_restart(folder.path(), promise);
}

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
  files.ignores_sync = [&](const std::string& path) {
    return !never_synced.empty() && path.ends_with(never_synced);
  };
  std::atomic<Promise> promise;
  std::set<std::pair<DiskImage, Promise>> seen;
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
    if (std::string fault = fault_in(image, promised); !fault.empty()) return fault;
  }
  return "";
}

ThreadJob part_time() { return {.ranks = 2}; }
ThreadJob dedicated() { return {.ranks = 3, .options = {.servers = 2, .dedicated = true}}; }

TEST(PowerCut, AtEachCallOfPartTimeServers) { EXPECT_EQ(fault_after_power_cuts(part_time()), ""); }

TEST(PowerCut, AtEachCallOfDedicatedServers) { EXPECT_EQ(fault_after_power_cuts(dedicated()), ""); }

TEST(PowerCut, ShowsAMissingSync) {
  for (const char* path : {"/checkpoints", "/manifest", "-checkpoint/u/c/1", "/series/u/c/0"}) {
    EXPECT_NE(fault_after_power_cuts({}, path), "") << path;
  }
}

/// Fails one call, or all from that one on. Returns whether the run got that far.
bool fail_at(ThreadJob job, int failing, bool for_good) {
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
  EXPECT_EQ(fault_on_restart(folder.path(), promise), "");
  return true;
}

TEST(FullDisk, AtEachCallAllRanksThrowTheSameAndTheRunRestarts) {
  int failing = 1;
  while (fail_at(part_time(), failing, failing % 3 == 0)) {
    // Dedicated servers make the same calls, of which most have many like them.
    if (failing % 4 == 0) fail_at(dedicated(), failing, failing % 3 != 0);
    ++failing;
  }
  EXPECT_GT(failing, 200);
}

}  // namespace
}  // namespace chunkwise::internal
