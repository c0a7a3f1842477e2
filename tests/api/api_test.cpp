#include <gmock/gmock.h>

#include <chunkwise/chunkwise.hpp>
#include <cmath>
#include <numeric>

#include "store/temporary_folder.hpp"

namespace {

namespace cw = chunkwise;
using testing::ElementsAre;

cw::Array counting(const cw::Shape& shape, const cw::Layout& layout = {}) {
  std::vector<int> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies<>()));
  std::iota(values.begin(), values.end(), 0);
  return cw::asarray(values, shape, layout);
}

TEST(Api, OperatorsFollowPython) {
  const cw::Array a = cw::asarray<std::int64_t>({-135, 7}, {2});
  EXPECT_THAT((a % 360).to_vector<int>(), ElementsAre(225, 7));
  EXPECT_THAT((a / 2).to_vector<double>(), ElementsAre(-67.5, 3.5));
  EXPECT_THAT(cw::where(0 < a, -a, a << 1).to_vector<int>(), ElementsAre(-270, -7));
}

TEST(Api, PlainNumbersAreWeak) {
  const cw::Array a = cw::ones({2}, cw::float32);
  EXPECT_EQ((a * 0.5).dtype(), cw::float32);
  EXPECT_EQ((a * cw::Scalar(0.5).cast(cw::float64)).dtype(), cw::float64);
  EXPECT_THROW(cw::ones({2}, cw::int8) + 300, cw::OverflowError);
}

TEST(Api, IndexesReducesAndAssigns) {
  cw::Array a = counting({10, 10}, {.block_shape = cw::Shape{3, 4}});
  EXPECT_EQ(cw::sum(a, {.axis = 0})[{3}].item<int>(), 480);
  a.assign({cw::Slice{.start = 1}}, a[{cw::Slice{.stop = -1}}]);
  a += 1;
  a.erase(cw::Slice{.start = 3});
  EXPECT_THAT((a[{cw::ellipsis, -1}].to_vector<int>()), ElementsAre(10, 10, 20));
  EXPECT_THROW(static_cast<void>(a[{3}]), cw::IndexError);
}

TEST(Api, SavesAndOpens) {
  const chunkwise::internal::TemporaryFolder folder;
  const std::string path = folder.path() + "/run.zarr";
  cw::expr("sqrt(a)", {{"a", counting({5})}}).save(path, {.name = "root", .codec = "zstd"});
  EXPECT_EQ(cw::max(cw::open_group(path).array("root")).item<double>(), std::sqrt(4.0));
  EXPECT_THROW(cw::open_array(path), cw::ValueError);
}

TEST(Api, VisitsAndUpdatesEachBlockOnceInTheOrderOfItsWindows) {
  cw::Array a = counting({7, 9}, {.chunk_shape = cw::Shape{4, 4}, .block_shape = cw::Shape{2, 2}});
  std::int64_t number = 0;
  a.update_blocks([&](const cw::Window& window, void* values) {
    EXPECT_EQ(window.start, a.block_window(number++).start);
    int* first = static_cast<int*>(values);
    EXPECT_EQ(*first, window.start[0] * 9 + window.start[1]);
    std::for_each_n(first, window.shape[0] * window.shape[1], [](int& value) { value *= 2; });
  });
  EXPECT_EQ(number, 4 * 5);
  EXPECT_EQ(a.to_vector<int>(), (counting({7, 9}) * 2).to_vector<int>());
}

TEST(Api, PackRoundTripsABlockAndChecksItsSize) {
  const std::vector<float> values(100, 1.5F);
  const auto encoded = cw::pack_encode(std::as_bytes(std::span(values)), {10, 10}, cw::float32);
  std::vector<float> decoded(100);
  const auto room = std::as_writable_bytes(std::span(decoded));
  cw::pack_decode(encoded, room, {10, 10}, cw::float32);
  EXPECT_EQ(decoded, values);
  EXPECT_THROW(cw::pack_decode(encoded, room, {10, 11}, cw::float32), cw::ValueError);
}

TEST(Api, ReadsSizesAsPeopleWriteThem) {
  EXPECT_EQ(cw::parse_bytes("512MiB"), 512 << 20);
  EXPECT_EQ(cw::parse_bytes(" 1.5 gb "), 1'500'000'000);
  EXPECT_EQ(cw::parse_bytes("2G"), std::int64_t{2} << 30);
  for (const char* text : {"", "MiB", "-1", "1,5GB", "1e30", "nan", "12 parsecs"}) {
    EXPECT_THROW(cw::parse_bytes(text), cw::ValueError) << text;
  }
}

}  // namespace
