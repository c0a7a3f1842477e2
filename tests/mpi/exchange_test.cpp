// Writes and reads between ranks that are threads.

#include <gmock/gmock.h>

#include <latch>
#include <random>

#include "chunkwise/config.hpp"
#include "chunkwise/storage.hpp"
#include "store/temporary_folder.hpp"
#include "store/unreliable_files.hpp"
#include "thread_ranks.hpp"

namespace chunkwise::internal {
namespace {

class Exchange : public testing::Test {
 protected:
  ~Exchange() override { set_config(before_); }

  void limit_memory(std::int64_t bytes) {
    Config limited = before_;
    limited.memory = bytes;
    set_config(limited);
  }
  [[nodiscard]] std::string path() const { return folder_.path() + "/run"; }

  /// Checkpoints an array, and restarts from it with another distribution.
  template <class Distribute>
  void round_trip(ThreadJob& job, Distribute written, Distribute read, const Layout& layout) {
    std::filesystem::remove_all(path());
    job.run([&](mpi::Team& team) {
      mpi::Run run(team, path());
      const mpi::Distribution first = written(team);
      run.define("u", first, {.layout = layout});
      run.checkpoint(0, Share(first, 5).fields());
      const mpi::Distribution second = read(team);
      run.define("u", second);
      Share u(second);
      run.restart(u.fields());
      EXPECT_TRUE(u == Share::as_read(second, 5));
    });
    const Array stored = open_array(path() + "/checkpoints/0/u");
    EXPECT_TRUE(stored.to_vector<double>() == whole_values(stored.shape(), 5));
  }

  UnsyncedFiles files;

 private:
  Config before_ = config();
  TemporaryFolder folder_;
};

struct Regular {
  Shape shape;
  std::vector<mpi::Spread> axes{};
  Shape ghosts{};

  mpi::Distribution operator()(mpi::Team& team) const {
    return team.distribute(shape, axes, {.ghosts = ghosts});
  }
};

TEST_F(Exchange, AnyLayoutInAnyPartitionComesBackInAnother) {
  limit_memory(kMiB);
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](std::int64_t most) { return 1 + static_cast<int>(random() % most); };
    const int rank = up_to(4);
    Regular written{Shape()};
    Layout layout{.chunk_shape = Shape(), .block_shape = Shape()};
    for (int axis = 0; axis < rank; ++axis) {
      const int extent = up_to(Shape{20'000, 200, 35, 14}[rank - 1]);
      written.shape.push_back(extent);
      layout.block_shape->push_back(extent / 9 + up_to(extent / 2 + 1));
      layout.chunk_shape->push_back(layout.block_shape->back() * (1 + up_to(3)));
    }
    if (seed % 4 == 0) layout.block_shape.reset();
    if (seed % 8 < 2) layout.chunk_shape.reset();
    Regular read = written;
    for (Regular* regular : {&written, &read}) {
      for (int axis = 0; axis < rank; ++axis) {
        const int kind = up_to(3) - 1;
        regular->axes.push_back(std::array{mpi::whole, mpi::block, mpi::cyclic(up_to(9))}[kind]);
        regular->ghosts.push_back(kind == 2 ? 0 : up_to(4) - 1);
      }
    }
    ThreadJob job{.ranks = up_to(7)};
    job.options.dedicated = job.ranks > 1 && up_to(2) == 1;
    job.options.servers = up_to(job.ranks - (job.options.dedicated ? 1 : 0));
    job.options.max_message_bytes = Shape{64, 5000, kMiB}[seed % 3];
    round_trip(job, written, read, layout);
    EXPECT_LE(job.network->longest_message(), job.options.max_message_bytes);
  }
}

TEST_F(Exchange, BuffersStayInsideTheBudgetWhileTheDiskIsSlow) {
  limit_memory(kMiB);
  files.before_write = [] { std::this_thread::sleep_for(std::chrono::milliseconds(8)); };
  const Regular cyclic{{1024, 1024}, {mpi::cyclic(3), mpi::block}};
  const Regular slabs{{1024, 1024}, {mpi::block, mpi::whole}};
  for (const bool dedicated : {false, true}) {
    ThreadJob job{4, {.servers = 2, .dedicated = dedicated}};
    round_trip(job, cyclic, slabs,
               {.chunk_shape = Shape{512, 1024}, .block_shape = Shape{32, 64}, .codec = "none"});
    EXPECT_GT(job.peak_bytes, kMiB / 4);
    EXPECT_LE(job.peak_bytes, kMiB * 3 / 4);
  }
}

TEST_F(Exchange, NoValueTravelsWhereChunksAgreeWithRanks) {
  const Regular blocks{{1024, 1024}, {mpi::block, mpi::block}};
  ThreadJob job{.ranks = 4};
  round_trip(job, blocks, blocks, {});
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(job.network->sent(rank, kValuesTag), 0);
}

TEST_F(Exchange, WholeBlocksTravelCompressed) {
  ThreadJob job{3, {.dedicated = true}};
  job.run([&](mpi::Team& team) {
    const auto part = team.distribute({512, 1024}, {mpi::block, mpi::whole}, {.ghosts = {1}});
    team.write(path(), Share(part, 0).local(), part);
  });
  EXPECT_LT(job.network->bytes_sent(), 4 * kMiB / 8);
  EXPECT_TRUE(open_array(path()).to_vector<double>() == whole_values({512, 1024}, 0));
}

TEST_F(Exchange, ATimeStepReturnsBeforeItIsWritten) {
  for (const bool dedicated : {false, true}) {
    std::filesystem::remove_all(path());
    std::atomic<bool> stalled = false;
    std::atomic<int> returned = 0;
    files.before_write = [&] { stalled.wait(true); };
    ThreadJob job{3, {.dedicated = dedicated}};
    job.run([&](mpi::Team& team) {
      const auto part = team.distribute({90}, {mpi::block});
      mpi::Run run(team, path());
      run.define("u", part, {.layout = {.chunk_shape = Shape{30}}});
      run.timestep(0, Share(part, 0).fields());
      run.wait();
      if (team.rank() == 0) stalled = true;
      run.timestep(1, Share(part, 1).fields());
      if (++returned == team.size()) {
        EXPECT_EQ(open_array(path() + "/series/u").shape()[0], 1);
        stalled = false;
        stalled.notify_all();
      }
      Share u(part);
      run.read_timestep(1, u.fields());
      EXPECT_TRUE(u == Share(part, 1));
    });
  }
}

TEST_F(Exchange, AServerWithoutMemoryFailsAllRanks) {
  // The first write is that of the metadata.
  files.before_write = [writes = 0]() mutable {
    if (++writes > 1) throw std::bad_alloc();
  };
  ThreadJob{3, {.dedicated = true}}.run([&](mpi::Team& team) {
    const auto part = team.distribute({90}, {mpi::block});
    EXPECT_THAT([&] { team.write(path(), Share(part, 0).local(), part); },
                testing::ThrowsMessage<IoError>("rank 2: out of memory"));
  });
  EXPECT_FALSE(std::filesystem::exists(path()));
}

TEST_F(Exchange, AViewMayBeInFortranOrder) {
  mpi::Team team;
  const auto part = team.distribute({2, 3}, {mpi::block, mpi::whole});
  const std::array<int, 6> columns{1, 4, 2, 5, 3, 6};
  team.write(path(), mpi::view(columns.data(), {2, 3}, mpi::Order::Fortran), part);
  EXPECT_THAT(open_array(path()).to_vector<int>(), testing::ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THROW(team.read(path(), mpi::view(columns.data(), {2, 3}), part), ValueError);
}

/// Two ranks write a time step, and then `end(team, rank)` runs. Returns what went to stderr.
template <class End>
std::string write_a_step_without_closing(const std::string& path, const Layout& layout, End end) {
  testing::internal::CaptureStderr();
  {
    ThreadNetwork network(2);
    std::vector<std::jthread> threads;
    threads.reserve(2);
    for (int rank = 0; rank < 2; ++rank) {
      threads.emplace_back([&, rank] {
        mpi::Team team(network.transport(rank));
        const auto part = team.distribute({90}, {mpi::block});
        mpi::Run run(team, path);
        run.define("u", part, {.layout = layout});
        run.timestep(2, Share(part, 0).fields());
        run.timestep(3, Share(part, 0).fields());
        end(team, rank);
      });
    }
  }
  return testing::internal::GetCapturedStderr();
}

TEST_F(Exchange, ATeamThatIsNeverClosedSavesItsLastStep) {
  for (const Layout& layout : {Layout{}, Layout{.chunk_shape = Shape{45}}}) {
    const std::string run = path() + (layout.chunk_shape ? "-chunked" : "-gathered");
    EXPECT_EQ(write_a_step_without_closing(run, layout, [](mpi::Team&, int) {}), "");
    EXPECT_THAT(open_array(run + "/series/step").to_vector<int>(), testing::ElementsAre(2, 3));
  }
}

TEST_F(Exchange, AStepThatARankCannotWaitForIsReported) {
  std::latch first_has_left(2);
  const auto leave_in_turn = [&](mpi::Team& team, int rank) {
    if (rank == 0) team.leave("it has failed");
    first_has_left.arrive_and_wait();
    team.leave("it has failed too");
  };
  EXPECT_EQ(write_a_step_without_closing(path(), {.chunk_shape = Shape{45}}, leave_in_turn),
            "chunkwise: time step 3 was not saved: the team was not closed\n");
}

TEST_F(Exchange, ADestructorTellsTheOthersAndWaitsForNone) {
  for (int quitter = 0; quitter < 5; ++quitter) {
    ThreadNetwork network(5);
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < 5; ++rank) {
      threads.emplace_back([&, rank] {
        mpi::Team team(network.transport(rank));
        mpi::Run run(team, path());
        if (rank == quitter) return;
        const std::string attrs = fmt::format(R"({{"long": "{:x<10000}"}})", "");
        EXPECT_THAT([&] { run.checkpoint(0, {}, attrs); },
                    testing::ThrowsMessage<Error>(
                        testing::HasSubstr(fmt::format("rank {} has left the team", quitter))));
      });
    }
  }
}

}  // namespace
}  // namespace chunkwise::internal
