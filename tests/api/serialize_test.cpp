#include <gmock/gmock.h>

#include <chunkwise/chunkwise.hpp>

namespace {

namespace cw = chunkwise;
using testing::ElementsAre;

TEST(Serialize, CallbacksGoApart) {
  const auto scaled = [](double factor) {
    return cw::udf("scaled", [factor](double x) { return x * factor; });
  };
  const cw::Array a = cw::asarray<double>({1, 2, 3}, {3});
  const cw::Array sum = scaled(10)({a}) + scaled(100)({a});
  EXPECT_THROW(cw::serialize({sum}), cw::TypeError);

  std::vector<cw::Callback> callbacks;
  const std::vector<std::byte> bytes = cw::serialize({sum, a}, &callbacks);
  const std::vector<cw::Array> back = cw::deserialize(bytes, callbacks);
  EXPECT_THAT(back.at(0).to_vector<int>(), ElementsAre(110, 220, 330));
  EXPECT_THAT(back.at(1).to_vector<int>(), ElementsAre(1, 2, 3));

  callbacks.pop_back();
  EXPECT_THROW(cw::deserialize(bytes, callbacks), cw::ValueError);
}

TEST(Cluster, OneProcessNeedsNoTransport) {
  cw::Cluster alone(nullptr);
  const cw::Array a = cw::asarray<int>({1, 2, 3}, {3});
  EXPECT_THROW(alone.fail(std::make_exception_ptr(cw::KeyError("mine"))), cw::KeyError);
  EXPECT_EQ(alone.compute({cw::sum(a)}).at(0).item<int>(), 6);
  alone.close();
  EXPECT_THROW(alone.compute({a}), cw::ValueError);
}

}  // namespace
