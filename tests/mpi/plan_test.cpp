// What a write costs, counted from the plan that the ranks follow.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "store/temporary_folder.hpp"
#include "store/unreliable_files.hpp"
#include "thread_ranks.hpp"

namespace chunkwise::internal {
namespace {

DecompositionPtr spread_over(const Coords& grid, const Coords& shape, mpi::Spread spread) {
  const int ranks = static_cast<int>(product(grid));
  return regular_decomposition(shape, std::vector(static_cast<std::size_t>(shape.size()), spread),
                               grid, Coords(shape.size(), 0), ranks, -1);
}

struct Tally {
  std::int64_t files = 0;
  // By rank. Each request gets one answer.
  Shape chunks;
  Shape requests;
  Shape answers;
  std::int64_t largest_piece = 0;

  Tally(const ArrayCut& cut, const Roles& roles, int ranks)
      : chunks(static_cast<std::size_t>(ranks)), requests(chunks), answers(chunks) {
    const std::vector<ArrayCut> arrays{cut};
    const BufferBudget budget(kGiB, roles.dedicated());
    for (std::size_t number = 0; const auto& hand : deal_chunks(arrays, roles)) {
      const int server = roles.servers()[number++];
      files += chunks[server] = std::ssize(hand);
      for (PieceWalk walk(arrays, hand, budget.piece); walk.current(); walk.next()) {
        const Box box = cut.elements(walk.current()->blocks);
        largest_piece = std::max(largest_piece, byte_size(box.shape, float64));
        for (const Patch& patch : cut.part->holders(box, Traffic::Write)) {
          const int holder = roles.rank_of_compute(patch.rank);
          if (holder == server) continue;
          ++requests[server];
          ++answers[holder];
        }
      }
    }
  }
};

TEST(Plan, CountsTheMessagesThatRanksSend) {
  for (const mpi::TeamOptions options : {mpi::TeamOptions{}, {.servers = 2, .dedicated = true}}) {
    const TemporaryFolder folder;
    const Shape shape{20, 30};
    const UnsyncedFiles files;
    ThreadJob job{options.dedicated ? 8 : 6, options};
    job.run([&](mpi::Team& team) {
      const auto part = team.distribute(shape, {mpi::cyclic(4), mpi::cyclic(4)}, {.grid = {2, 3}});
      team.write(folder.path(), Share(part, 0).local(), part,
                 {.layout = {.chunk_shape = Shape{6, 8}, .block_shape = Shape{3, 4}}});
    });
    const Tally tally({spread_over({2, 3}, shape, mpi::cyclic(4)), {6, 8}, {3, 4}, 8},
                      {job.ranks, options}, job.ranks);
    EXPECT_EQ(tally.files, 16);
    EXPECT_GT(std::ranges::max(tally.requests), 0);
    for (int rank = 0; rank < job.ranks; ++rank) {
      EXPECT_EQ(job.network->sent(rank, kPullTag), tally.requests[rank]);
      EXPECT_EQ(job.network->sent(rank, kValuesTag), tally.answers[rank]);
    }
  }
}

TEST(Plan, DealsEachChunkOnceAndEvenly) {
  for (int servers = 1; servers <= 6; ++servers) {
    const Roles roles(6, {.servers = servers});
    const std::vector<ArrayCut> arrays{
        {spread_over({6}, {100}, mpi::cyclic(1)), {6}, {3}, 8},  // All chunks start on rank 0.
        {spread_over({3, 2}, {9, 50}, mpi::block), {4, 7}, {4, 7}, 8}};
    std::set<DealtChunk> all;
    for (const auto& hand : deal_chunks(arrays, roles)) {
      EXPECT_THAT(std::ssize(hand), testing::AnyOf(41 / servers, ceil_div(41, servers)));
      for (const DealtChunk& chunk : hand) EXPECT_TRUE(all.insert(chunk).second);
    }
    EXPECT_EQ(all.size(), 41U);
  }
}

struct Setting {
  const char* words;
  /// For each dedicated server. Zero if all ranks serve.
  int ranks_per_server;
  mpi::Spread spread;
  Coords chunk_shape;

  /// With 128 x 128 x 128 float64 on each compute rank.
  [[nodiscard]] Tally on(const Coords& grid) const {
    const int computing = static_cast<int>(product(grid));
    mpi::TeamOptions options;
    if (ranks_per_server > 0)
      options = {.servers = computing / ranks_per_server, .dedicated = true};
    const int ranks = computing + options.servers.value_or(0);
    const Coords shape{128 * grid[0], 128 * grid[1], 128 * grid[2]};
    return {
        {spread_over(grid, shape, spread), chunk_shape, {32, 32, 32}, 8}, {ranks, options}, ranks};
  }
};

TEST(Plan, ForTenThousandRanksIsAsTheDocsSayAndNoRankDoesMoreThanAmongAThousand) {
  const std::string page = file_text(TESTS_DIR "/../docs/collective.md").value_or("");
  const std::vector<Setting> settings{
      {"block | all | 128 × 128 × 128", 0, mpi::block, {128, 128, 128}},
      {"block | 100 dedicated | 128 × 128 × 128", 100, mpi::block, {128, 128, 128}},
      {"block | 100 dedicated | 128 × 640 × 640", 100, mpi::block, {128, 640, 640}},
      {"cyclic 32 | 100 dedicated | 128 × 128 × 128", 100, mpi::cyclic(32), {128, 128, 128}}};
  for (const Setting& setting : settings) {
    const Tally large = setting.on({25, 20, 20});
    const BufferBudget budget(kGiB, setting.ranks_per_server > 0);
    EXPECT_THAT(page, testing::HasSubstr(fmt::format(
                          "| {} | {} | {} | {} | {} | {} to {} MiB |", setting.words, large.files,
                          std::ranges::max(large.chunks), std::ranges::max(large.requests),
                          std::ranges::max(large.answers),
                          ceil_div(2 * BufferBudget::kWindow * large.largest_piece, kMiB),
                          budget.total / kMiB)));
    const Tally small = setting.on({10, 10, 10});
    EXPECT_LE(std::ranges::max(large.requests), std::ranges::max(small.requests));
    EXPECT_LE(std::ranges::max(large.answers), std::ranges::max(small.answers));
  }
}

TEST(Plan, ChoosesBlocksAndChunksWithinARank) {
  for (const Coords& tile : {Coords{128, 128, 128}, {100, 150, 210}, {96, 250, 500}}) {
    const Coords shape{4 * tile[0], 3 * tile[1], 2 * tile[2]};
    const ArrayGeometry geometry =
        aligned_geometry(*spread_over({4, 3, 2}, shape, mpi::block), float64, {}, 24);
    for (int axis = 0; axis < 3; ++axis) {
      EXPECT_EQ(tile[axis] % geometry.block_shape[axis], 0) << to_string(geometry.block_shape);
      EXPECT_EQ(tile[axis] % geometry.chunk_shape[axis], 0) << to_string(geometry.chunk_shape);
    }
  }
}

TEST(Plan, ChoosesTheGridWithTheLeastSurface) {
  EXPECT_EQ(process_grid({1000, 1000, 1000}, {mpi::block, mpi::block, mpi::block}, {}, 1000),
            (Coords{10, 10, 10}));
  EXPECT_EQ(process_grid({100, 900, 50}, {mpi::block, mpi::block, mpi::whole}, {}, 9),
            (Coords{1, 9, 1}));
}

TEST(Plan, FindsHoldersAmongTenThousandBoxes) {
  const Coords shape{1000, 1000};
  std::string boxes;
  for (std::int64_t rank = 0; rank < 10'000; ++rank) {
    boxes += encode_boxes(shape, {{{rank / 100 * 10, rank % 100 * 10}, {10, 10}}});
  }
  const DecompositionPtr own = irregular_decomposition(shape, boxes, {0, 0}, 0);
  const DecompositionPtr regular = spread_over({100, 100}, shape, mpi::block);
  const auto ranks_in = [](const DecompositionPtr& part, const Box& box) {
    std::vector<int> ranks;
    for (const Patch& patch : part->holders(box, Traffic::Write)) ranks.push_back(patch.rank);
    return ranks;
  };
  for (std::int64_t at = 0; at < 970; at += 7) {
    const Box box{{at, at * 13 % 970}, {25, 11}};
    EXPECT_EQ(ranks_in(own, box), ranks_in(regular, box));
  }
}

}  // namespace
}  // namespace chunkwise::internal
