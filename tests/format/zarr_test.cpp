#include "format/zarr/zarr.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>

#include "array/plain_array.hpp"
#include "chunkwise/error.hpp"
#include "format/attributes.hpp"
#include "store/memory_store.hpp"
#include "store/temporary_folder.hpp"

namespace chunkwise::internal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Counts the reads of another store's values.
class CountingStore final : public Store {
 public:
  [[nodiscard]] StoreTraits traits() const override { return inner_->traits(); }
  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    std::unique_ptr<Value> value = inner_->open_for(key, first);
    return value ? std::make_unique<Counted>(std::move(value), reads) : nullptr;
  }
  std::unique_ptr<Upload> upload(const std::string& key) override { return inner_->upload(key); }
  std::unique_ptr<Stage> stage(const std::string& prefix) override { return inner_->stage(prefix); }
  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    return inner_->list(prefix);
  }
  void erase(const std::string& key) override { inner_->erase(key); }
  [[nodiscard]] std::string describe(const std::string& key) const override {
    return inner_->describe(key);
  }

  /// The size of each.
  mutable std::vector<std::size_t> reads;

 private:
  struct Counted final : Value {
    Counted(std::unique_ptr<Value> counted, std::vector<std::size_t>& log)
        : value(std::move(counted)), sizes(log) {}
    [[nodiscard]] std::uint64_t size() const override { return value->size(); }
    void read(std::uint64_t offset, MutableBytes out) const override {
      sizes.push_back(out.size());
      value->read(offset, out);
    }

    std::unique_ptr<Value> value;
    std::vector<std::size_t>& sizes;
  };

  StorePtr inner_ = make_memory_store();
};

ArraySpec spec_for(const Coords& shape, const Layout& layout) {
  const ArrayGeometry geometry = choose_geometry(shape, int32, -7, layout, std::nullopt);
  return {geometry, choose_codec(geometry, layout, Place::Storage, {}), {}, {}};
}

std::shared_ptr<StoredArray> create(const Location& location, const Coords& shape,
                                    const Layout& layout, DraftOptions options = {}) {
  options.starts_empty = true;
  const std::unique_ptr<Draft> draft = begin_zarr_draft(location, options);
  draft->add_array("", spec_for(shape, layout))->commit();
  return std::get<0>(draft->commit());
}

void write(const StoredArray& array, const std::map<Shape, std::int32_t>& blocks) {
  const BlockArrayPtr version = array.blocks();
  const std::unique_ptr<BlockWriter> writer = version->update(version->shape());
  write_blocks(*writer, blocks);
  writer->commit();
}

std::string file_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class Zarr : public testing::Test {
 protected:
  const Layout eights{.chunk_shape = Shape{8}, .block_shape = Shape{2}, .codec = "none"};
  TemporaryFolder folder;
  std::string path = folder.path() + "/a b.zarr";
  Location on_disk = locate(path);
  Location in_memory{make_memory_store(), "a"};
};

TEST_F(Zarr, EachKindOfChunkMatchesTheModel) {
  const auto sharding = [](const std::string& shape, const std::string& codecs) {
    return R"({"name":"sharding_indexed","configuration":{"chunk_shape":)" + shape +
           R"(,"codecs":[)" + codecs + R"(],"index_codecs":["bytes"],"index_location":"start"}})";
  };
  const std::string transpose = R"({"name":"transpose","configuration":{"order":[1,2,0]}},)";
  for (const std::string& codec :
       {std::string("lz4"), "[" + transpose + sharding("[3,4,2]", R"("bytes")") + "]",
        "[" + sharding("[2,3,4]", sharding("[1,3,2]", R"("bytes")")) + "]"}) {
    SCOPED_TRACE(codec);
    const Layout layout{
        .chunk_shape = Shape{4, 6, 8}, .block_shape = Shape{2, 3, 4}, .codec = codec};
    expect_changes_to_match_model(
        create(in_memory, {5, 6, 7}, layout, {.overwrite = true})->blocks(), 100);
  }
  const Layout plain{
      .chunk_shape = Shape{3, 4}, .block_shape = Shape{3, 4}, .codec = R"(["bytes"])"};
  expect_changes_to_match_model(create(on_disk, {5, 6}, plain)->blocks(), 20);
  expect_changes_to_match_model(create(in_memory, {}, {}, {.overwrite = true})->blocks(), 20);
  EXPECT_THAT(folder.hidden_files(), testing::IsEmpty());
}

TEST_F(Zarr, OneElementFetchesOneIndexAndOneBlock) {
  const auto store = std::make_shared<CountingStore>();
  const auto array = create({store, "a"}, {16}, eights);
  write(*array, {{{0}, 1}, {{1}, 2}, {{2}, 3}, {{5}, 4}});
  const BlockArrayPtr version = array->blocks();
  const std::unique_ptr<BlockReader> reader = version->reader();
  PlainArray block({2}, 0);
  Scratch scratch;
  store->reads.clear();
  reader->read({1}, block.bytes(), scratch);
  EXPECT_THAT(block.values, ElementsAre(2, 2));
  EXPECT_THAT(store->reads, ElementsAre(4 * 16 + 4, 8 + 4));
  reader->read({2}, block.bytes(), scratch);
  EXPECT_EQ(store->reads.size(), 3) << "the index is kept";
}

TEST_F(Zarr, AShardsBytesDependOnItsValuesAlone) {
  const auto array = create(on_disk, {16}, eights);
  write(*array, {{{0}, 1}, {{1}, 2}, {{3}, 3}});
  for (const auto& [block, value] : {std::pair{7, 9}, {6, 9}, {5, 2}, {7, 3}, {4, 1}, {6, -7}}) {
    write(*array, {{{block}, value}});
  }
  EXPECT_EQ(file_text(path + "/c/1"), file_text(path + "/c/0"));
  EXPECT_EQ(array->blocks()->stored_bytes(), 2 * (3 * 12 + 68));
}

TEST_F(Zarr, WritersInOneChunkLoseNoBlocks) {
  const auto array = create(in_memory, {400}, {.chunk_shape = Shape{400}, .block_shape = Shape{1}});
  std::vector<std::jthread> threads;
  for (int first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      const auto own = std::get<0>(*open_zarr(in_memory, {.writable = true}));
      for (int block = first; block < 400; block += 4) write(*own, {{{block}, block}});
    });
  }
  threads.clear();
  const PlainArray all = read_all(*array->blocks());
  for (int block = 0; block < 400; ++block) ASSERT_EQ(all.values[block], block);
}

TEST_F(Zarr, EveryFlippedBitAndTruncationIsADataErrorThatNamesTheFile) {
  const auto array = create(on_disk, {8}, eights);
  write(*array, {{{0}, 1}, {{3}, 2}});
  const std::string good = file_text(path + "/c/0");
  for (std::size_t bit = 0; bit < 8 * good.size(); bit += 3) {
    std::string flipped = good;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    for (const std::string& damaged : {flipped, good.substr(0, bit / 8)}) {
      std::filesystem::remove(path + "/c/0");
      std::ofstream(path + "/c/0", std::ios::binary) << damaged;
      ASSERT_THAT([&] { read_all(*array->blocks()); },
                  ThrowsMessage<DataError>(HasSubstr("a b.zarr/c/0: ")));
    }
  }
  EXPECT_THROW(write(*array, {{{0}, 1}}), DataError);
  write(*array, {{{0}, 1}, {{1}, 1}, {{2}, 1}, {{3}, 1}});
  EXPECT_THAT(read_all(*array->blocks()).values, testing::Each(1));
}

TEST_F(Zarr, AWriteMakesVersionsStaleThroughAnyHandle) {
  const auto array = create(on_disk, {4}, eights);
  std::filesystem::create_directory_symlink(path, folder.path() + "/link");
  const auto other = std::get<0>(open_stored(folder.path() + "/./link/zarr.json", false));
  BlockArrayPtr seen = other->blocks();
  EXPECT_TRUE(array->is_read_by(*seen));
  array->set_attrs(R"({"a": 1})");
  EXPECT_EQ(other->attrs(), R"({"a":1})");
  EXPECT_EQ(other->blocks(), seen);

  std::unique_ptr<BlockWriter> writer = array->blocks()->update({4});
  write_blocks(*writer, {{{0}, 1}});
  EXPECT_NO_THROW(seen->check_current());
  writer.reset();
  EXPECT_THROW(seen->check_current(), StaleError);

  seen = other->blocks();
  writer = array->blocks()->update({4});
  create(on_disk, {6}, {}, {.overwrite = true});
  EXPECT_THROW(seen->check_current(), StaleError);
  EXPECT_THROW(write_blocks(*writer, {{{0}, 1}}), StaleError);
  EXPECT_EQ(other->blocks()->shape(), Coords{6});
  EXPECT_THROW(static_cast<void>(other->blocks()->update({6})), ValueError);
}

TEST_F(Zarr, AFailedAppendOrReplacementNeverShows) {
  const auto array = create(in_memory, {3}, eights);
  write(*array, {{{1}, 1}});
  write_blocks(*array->blocks()->replace({3}), {{{0}, 5}});
  write_blocks(*array->blocks()->update({12}), {{{1}, 1}, {{2}, 2}, {{5}, 3}});
  EXPECT_THAT(read_all(*array->blocks()).values, ElementsAre(-7, -7, 1));
  // So large a step finds the chunks by listing.
  array->blocks()->update({kGiB})->commit();
  EXPECT_THAT(read_all(*array->blocks()->update({12})->commit()).values,
              ElementsAre(-7, -7, 1, -7, -7, -7, -7, -7, -7, -7, -7, -7));
}

TEST_F(Zarr, OfTwoResizesAtOnceTheSecondIsRefused) {
  const BlockArrayPtr version = create(in_memory, {2}, eights)->blocks();
  const std::unique_ptr<BlockWriter> first = version->update({4});
  write_blocks(*first, {{{1}, 1}});
  EXPECT_THROW(static_cast<void>(version->update({6})), StaleError);
  const BlockArrayPtr longer = first->commit();
  EXPECT_THROW(static_cast<void>(version->update({6})), StaleError);
  EXPECT_THAT(read_all(*longer->update({5})->commit()).values, ElementsAre(-7, -7, 1, 1, -7));
}

TEST_F(Zarr, ADraftLeavesNothingUnlessItCommits) {
  const DraftOptions options{.member = "run/t"};
  begin_draft(path, options)->add_array("", spec_for({4}, eights))->commit();
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  create(on_disk, {4}, eights, options);
  const auto group = std::get<1>(open_stored(path + "/", true));
  EXPECT_THAT(group->names(), ElementsAre("run"));
  EXPECT_TRUE(group->member("run/t"));
  EXPECT_FALSE(group->member("run/../run"));
  EXPECT_THROW(begin_draft(path, options), IoError);
  EXPECT_THROW(begin_draft(path, {.member = "run/t/c"}), IoError);
  EXPECT_THROW(begin_draft(folder.path(), {.overwrite = true}), IoError);
  group->erase("run");
  EXPECT_THAT(group->names(), testing::IsEmpty());
}

TEST(Attributes, KeepOrderLongIntegersAndNaN) {
  const std::string text =
      R"({"z":[null,NaN,"NaN \" null",null,-Infinity],"a":123456789012345678901234567890,"e":{}})";
  EXPECT_EQ(checked_attrs(text), text);
  EXPECT_EQ(checked_attrs(R"( {"a": 1, "b": 2.0, "a": 3} )"), R"({"a":3,"b":2.0})");
  for (const std::string& bad :
       {std::string("[]"), std::string("{"), std::string("{\"a\":\"\xff\"}"),
        "{\"a\":" + std::string(200, '[') + std::string(200, ']') + "}"}) {
    EXPECT_THROW(checked_attrs(bad), ValueError) << bad;
  }
}

TEST(Attributes, AFillValueTakesXarraysForm) {
  EXPECT_EQ(attrs_for_dtype(R"({"_FillValue":NaN})", float32), R"({"_FillValue":"AAAAAAAA+H8="})");
  EXPECT_EQ(attrs_for_dtype(R"({"_FillValue":-9999})", float64),
            R"({"_FillValue":"AAAAAICHw8A="})");
  EXPECT_EQ(attrs_for_dtype(R"({"_FillValue":"AAAAAICHw8A="})", int16), R"({"_FillValue":-9999})");
  EXPECT_EQ(attrs_for_dtype(R"({"_FillValue":"AAAAAAAA+H8=","a":1})", int16), R"({"a":1})");
}

}  // namespace
}  // namespace chunkwise::internal
