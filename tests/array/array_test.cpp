#include <dlfcn.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "array/layout_choice.hpp"
#include "array/memory_array.hpp"
#include "array/plain_array.hpp"
#include "array/spill_array.hpp"
#include "base/dtypes.hpp"
#include "chunkwise/error.hpp"
#include "store/temporary_folder.hpp"

namespace chunkwise::internal {
namespace {

ArrayGeometry geometry_for(const Coords& shape, const Layout& layout = {}) {
  return choose_geometry(shape, int32, -7, layout, std::nullopt);
}

BlockArrayPtr in_memory(const Coords& shape, const Layout& layout) {
  const ArrayGeometry geometry = geometry_for(shape, layout);
  return create_in_memory(geometry, choose_codec(geometry, layout, Place::Memory, {}))->commit();
}

BlockArrayPtr with_blocks(const BlockArrayPtr& array, const std::map<Shape, std::int32_t>& blocks) {
  const std::unique_ptr<BlockWriter> writer = array->update(array->shape());
  write_blocks(*writer, blocks);
  return writer->commit();
}

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

TEST(Partition, BlocksAreCompactWithLongRows) {
  EXPECT_EQ(compact_box({256, 512, 512}, 32768), (Coords{8, 64, 64}));
  EXPECT_EQ(compact_box({0, 512, 512}, 32768), (Coords{8, 64, 64}));
  EXPECT_EQ(compact_box({8192, 8192}, 32768), (Coords{128, 256}));
  EXPECT_EQ(compact_box({1 << 20, 4}, 32768), (Coords{8192, 4}));
  EXPECT_EQ(compact_box({5, 7}, 32768), (Coords{5, 7}));
  EXPECT_EQ(compact_box({}, 32768), Coords());
}

TEST(Partition, AnyShapeGetsBlocksOfAGoodSizeThatWasteLittle) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    Shape shape(1 + random() % 4);
    for (std::int64_t& extent : shape) extent = 1 + random() % (4 << random() % 11);
    const DType dtype = kAllDTypes[random() % kAllDTypes.size()];
    const auto [chunk, block] = partition(shape, dtype);
    SCOPED_TRACE(to_string(shape) + " in " + to_string(chunk) + " of " + to_string(block));
    const std::int64_t bytes = byte_size(block, dtype);
    ASSERT_LE(bytes, 2 * default_block_bytes());
    ASSERT_GE(bytes, std::min(default_block_bytes() / 3, byte_size(shape, dtype)));
    ASSERT_LE(byte_size(chunk, dtype), 32 * kMiB);
    ASSERT_EQ(product(grid_shape(chunk, block)) * product(block), product(chunk));
    ASSERT_LE(product(grid_shape(shape, block)) * product(block), product(shape) * 7 / 5);
    if (block.back() != shape.back()) {
      ASSERT_TRUE(block.back() % 16 == 0 && block.back() >= 64);
    }
  }
}

TEST(Partition, KeepsWithinTheBytesAskedFor) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    Shape shape(1 + random() % 3);
    for (std::int64_t& extent : shape) extent = (1 << 24 / shape.size()) + random() % 300;
    const std::int64_t least = 64 << random() % 14;
    const auto [chunk, block] = partition(shape, float32,
                                          {.chunk_bytes = ByteRange{8 * least, 16 * least},
                                           .block_bytes = ByteRange{least, 2 * least}});
    SCOPED_TRACE(to_string(shape) + " in " + to_string(chunk) + " of " + to_string(block));
    ASSERT_THAT(byte_size(block, float32),
                testing::AllOf(testing::Ge(least), testing::Le(2 * least)));
    ASSERT_THAT(byte_size(chunk, float32),
                testing::AllOf(testing::Ge(8 * least), testing::Le(16 * least)));
  }
  EXPECT_THROW(partition({9}, int8, {.block_bytes = ByteRange{9, 8}}), ValueError);
}

TEST(Partition, CompletesAndChecksWhatIsGiven) {
  const Coords shape{400, 1000, 1000};
  const ArrayGeometry chosen = geometry_for(shape, {.chunk_shape = Shape{100, 250, 1009}});
  EXPECT_EQ(
      product(grid_shape(chosen.chunk_shape, chosen.block_shape)) * product(chosen.block_shape),
      100 * 250 * 1009);
  EXPECT_LE(byte_size(chosen.block_shape, int32), 4 * default_block_bytes());
  EXPECT_EQ(choose_geometry(shape, int32, 0, {}, Coords{3, 100, 100}).block_shape,
            (Coords{3, 100, 100}));
  EXPECT_EQ(choose_geometry(shape, int32, 0, {}, Coords{1, 1, 9}).block_shape,
            geometry_for(shape).block_shape);
  EXPECT_THROW(geometry_for({9}, {.chunk_shape = Shape{9}, .block_shape = Shape{2}}), ValueError);
  EXPECT_THROW(geometry_for({9}, {.chunk_shape = Shape{0}}), ValueError);
  EXPECT_THROW(geometry_for({9}, {.block_shape = Shape{2, 2}}), ValueError);
  EXPECT_THROW(geometry_for({9}, {.block_shape = Shape{kGiB}}), ValueError);
}

TEST(MemoryArray, MatchesTheModel) {
  expect_changes_to_match_model(
      in_memory({5, 6, 7}, {.chunk_shape = Shape{4, 3, 8}, .block_shape = Shape{2, 3, 4}}), 200);
  expect_changes_to_match_model(in_memory({}, {.codec = "lz4"}), 20);
}

TEST(MemoryArray, AnOldVersionKeepsItsValues) {
  const BlockArrayPtr old = with_blocks(in_memory({3}, {.block_shape = Shape{2}}), {{{0}, 1}});
  EXPECT_THAT(read_all(*with_blocks(old, {{{0}, 2}, {{1}, 3}})).values,
              testing::ElementsAre(2, 2, 3));
  EXPECT_THAT(read_all(*old->update({1})->commit()).values, testing::ElementsAre(1));
  EXPECT_THAT(read_all(*old).values, testing::ElementsAre(1, 1, -7));
}

TEST(MemoryArray, AHugeArrayCostsOnlyItsBlocks) {
  const std::int64_t side = std::int64_t{1} << 30;
  const Shape last{side / 4 - 1, side / 4 - 1};
  BlockArrayPtr array = in_memory({side, side}, {.block_shape = Shape{4, 4}, .codec = "none"});
  array = with_blocks(array, {{last, 5}, {{0, 0}, -7}})->update({side, side + 9})->commit();
  EXPECT_EQ(array->stored_bytes(), 64);
  PlainArray block({4, 4}, 0);
  Scratch scratch;
  array->reader()->read(last, block.bytes(), scratch);
  EXPECT_THAT(block.values, testing::Each(5));
}

TEST(MemoryArray, ThreadsMayPutBlocksOfOneChunk) {
  const BlockArrayPtr empty =
      in_memory({256, 8192}, {.block_shape = Shape{1, 8192}, .codec = "none"});
  const std::unique_ptr<BlockWriter> writer = empty->update(empty->shape());
  const std::unique_ptr<ChunkWriter> chunk = writer->open_chunk({0, 0});
  std::vector<std::jthread> threads;
  for (int first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      Scratch scratch;
      for (int row = first; row < 256; row += 4) {
        chunk->put({row, 0}, PlainArray({8192}, row).bytes(), scratch);
      }
    });
  }
  threads.clear();
  Scratch scratch;
  chunk->commit(scratch);
  const PlainArray all = read_all(*writer->commit());
  for (std::size_t i = 0; i < all.values.size(); i += 1021) ASSERT_EQ(all.values[i], i / 8192);
}

TEST(MemoryArray, WritesThatLeaveABlockInEachSlabDoNotPileUp) {
  if (dlsym(RTLD_DEFAULT, "__sanitizer_get_heap_size") != nullptr) {
    GTEST_SKIP() << "a sanitizer holds on to freed memory";
  }
  constexpr std::int64_t kBlocks = 160;
  BlockArrayPtr array =
      in_memory({kBlocks, 16384}, {.block_shape = Shape{1, 16384}, .codec = "none"});
  const std::int64_t before = resident_bytes();
  for (std::int64_t survivor = 20; survivor < kBlocks; ++survivor) {
    std::map<Shape, std::int32_t> blocks{{{survivor, 0}, 1}};
    for (std::int64_t block = 0; block < 20; ++block) blocks[{block, 0}] = 2;
    array = with_blocks(array, blocks);
  }
  EXPECT_EQ(array->stored_bytes(), 10 * kMiB);
  EXPECT_LT(resident_bytes() - before, 100 * kMiB) << "140 slabs would take 280 MiB";
}

TEST(SpillArray, GivesBackItsBlocksAndLeavesNoFile) {
  const TemporaryFolder folder;
  const std::unique_ptr<BlockWriter> writer = create_spill({5, 9}, int32, {2, 4}, folder.path());
  PlainArray model({5, 9}, 0);
  write_blocks(*writer, {{{0, 0}, 3}, {{2, 2}, 4}, {{1, 1}, 0}}, &model);
  EXPECT_EQ(read_all(*writer->commit()).values, model.values);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_THROW(create_spill({1}, int32, {1}, folder.path() + "/absent"), IoError);
}

}  // namespace
}  // namespace chunkwise::internal
