#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "chunkwise/chunkwise.hpp"
#include "store/temporary_folder.hpp"

namespace cw = chunkwise;

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

cw::Array along_time(cw::Array array, const std::string& attrs) {
  array.set_dims({"time"});
  array.set_attrs(attrs);
  return array;
}

TEST(Dataset, JoinsSelectsReducesAndSaves) {
  const cw::internal::TemporaryFolder folder;
  for (const int start : {45, 0}) {
    const cw::Array days = cw::arange(start, start + 45);
    cw::save(
        {{"time", along_time(days, R"({"units": "days since 2001-01-01", "calendar": "360_day"})")},
         {"t", along_time(days * 2.0, R"({"units": "K"})")}},
        folder.path() + "/from_" + std::to_string(start) + ".zarr");
  }
  const cw::Dataset all = cw::Dataset::open({folder.path() + "/from_*.zarr"});
  const cw::Dataset means =
      all.select({.labels = {"time=2001-02.."}}).reduce("mean", {.every = "month"});
  EXPECT_THAT(means.variables(), ElementsAre("t"));
  EXPECT_THAT(means.array("t").to_vector<double>(), ElementsAre(89, 149));
  EXPECT_EQ(cw::range_of_coordinate(means.array("time"))->first, "2001-02-15 12:00");

  const std::string path = folder.path() + "/means.zarr";
  means.save(path, {}, {.command = {"mine", "t=https://me:secret@host/a.nc?token=secret"}});
  const cw::Dataset saved = cw::Dataset::open({path});
  EXPECT_THAT(cw::differences(means, saved), IsEmpty());
  EXPECT_THAT(saved.attrs(), HasSubstr("mine t=https://host/a.nc\""));
  EXPECT_THROW((void)all.select({.labels = {"time=2001-01-31"}}), cw::ValueError);
}

TEST(Calendar, DatesAndDayNumbersAreInverses) {
  for (const char* name :
       {"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"}) {
    const cw::Calendar calendar(name);
    for (std::int64_t day = -800; day < 800'000; day += day < 800 ? 1 : 13) {
      ASSERT_EQ(calendar.day_number(calendar.date_of(day)), day) << name;
    }
  }
  const cw::Calendar standard;
  EXPECT_EQ(standard.format((standard.day_number({1582, 10, 4}).value() + 1) * 86400),
            "1582-10-15");
  EXPECT_EQ(standard.month_start(-1, 13), standard.month_start(1, 1));
}

}  // namespace
