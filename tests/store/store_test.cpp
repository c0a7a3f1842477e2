// What every store promises, as far as its traits go. HTTP and S3 need a server, so they take part
// only when tests/remote/test_stores.py names one in the environment.

#include "store/store.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <thread>

#include "chunkwise/error.hpp"
#include "store/background.hpp"
#include "store/claim.hpp"
#include "store/copying.hpp"
#include "store/directory_store.hpp"
#include "store/memory_store.hpp"
#include "store/revision.hpp"
#include "store/temporary_folder.hpp"
#include "store/url.hpp"
#include "store/zip_store.hpp"

namespace chunkwise::internal {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

ByteView bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> kinds() {
  std::vector<std::string> all{"memory", "directory", "zip"};
  if (!setting("STORE_TESTS_HTTP_URL").empty()) all.insert(all.end(), {"http", "zip_over_http"});
  if (!setting("STORE_TESTS_S3_URL").empty()) all.emplace_back("s3");
  return all;
}

template <class Call>
int error_code_of(Call call) {
  try {
    call();
  } catch (const IoError& error) {
    return error.code();
  }
  return 0;
}

/// Each test starts with the same values below a prefix of its own.
class AnyStore : public testing::TestWithParam<std::string> {
 protected:
  AnyStore() {
    const std::string& kind = GetParam();
    const std::string own = unique_suffix();
    const bool is_served = kind.ends_with("http");
    const StorePtr files =
        make_directory_store(is_served ? setting("STORE_TESTS_HTTP_FOLDER") : folder.path());
    StoreAndKey place{kind == "memory" ? make_memory_store() : files, own};
    if (kind == "s3") place = open_url(join_key(setting("STORE_TESTS_S3_URL"), own));

    std::string digits;
    for (int i = 0; i < 20'000; ++i) digits += "0123456789";
    place.store->put(join_key(place.key, "a/long"), bytes_of(digits));
    for (const char* name : {"a/1/x", "a.b", "ab/1", "é %41?#"}) {
      place.store->put(join_key(place.key, name), bytes_of(name));
    }
    place.store->put(join_key(place.key, "empty"), {});

    const bool is_zipped = kind.starts_with("zip");
    if (is_zipped) {
      place.key += ".zip";
      write_zip(files->describe(own), files->describe(place.key), place.key);
    }
    if (is_served) place = open_url(join_key(setting("STORE_TESTS_HTTP_URL"), place.key));
    if (is_zipped) place = {open_zip_store(*place.store, place.key), ""};
    store = place.store;
    top = place.key;
    traits = store->traits();
  }

  ~AnyStore() override { EXPECT_THAT(folder.hidden_files(), IsEmpty()); }

  [[nodiscard]] std::string key(const std::string& name) const { return join_key(top, name); }
  [[nodiscard]] std::string text_at(const std::string& name) const {
    const std::unique_ptr<Value> value = store->open(key(name));
    return value ? value->text() : "absent";
  }
  [[nodiscard]] ValueStamp stamp_at(const std::string& name) const {
    return stamp_of_value(store->open(key(name)).get());
  }

  TemporaryFolder folder;
  StorePtr store;
  std::string top;
  StoreTraits traits;
};

INSTANTIATE_TEST_SUITE_P(All, AnyStore, testing::ValuesIn(kinds()),
                         [](const auto& test) { return test.param; });

TEST_P(AnyStore, ReadsWholeValuesAndTellsAnEmptyOneFromAnAbsentOne) {
  for (const char* name : {"a/1/x", "a.b", "é %41?#"}) EXPECT_EQ(text_at(name), name);
  EXPECT_EQ(text_at("empty"), "");
  EXPECT_EQ(text_at("a/2"), "absent");
  EXPECT_EQ(stamp_at("no/such/key"), kAbsentStamp);
  EXPECT_EQ(stamp_at("a.b"), stamp_at("a.b"));
}

TEST_P(AnyStore, ReadsAnyRangeWhicheverWasAskedForFirst) {
  for (const FirstRead first : {FirstRead{1}, {7, true}, {kMiB}, {kMiB, true}}) {
    const std::unique_ptr<Value> value = store->open_for(key("a/long"), first);
    ASSERT_EQ(value->size(), 200'000);
    std::string part(10, '\0');
    const MutableBytes out = std::as_writable_bytes(std::span(part));
    for (const int offset : {0, 100'000, 199'990}) {
      value->read(offset, out);
      EXPECT_EQ(part, "0123456789");
    }
    value->read(200'000, out.first(0));
    EXPECT_THROW(value->read(199'991, out), DataError);
  }
}

TEST_P(AnyStore, ServesManyThreadsAtOnce) {
  const std::unique_ptr<Value> shared = store->open_for(key("a/long"), {1});
  for_each_concurrently(16, [&](std::size_t number) {
    std::byte digit{};
    shared->read(10'000 * number + number % 10, {&digit, 1});
    EXPECT_EQ(digit, std::byte('0' + number % 10));
    EXPECT_EQ(text_at("a.b"), "a.b");
  });
}

TEST_P(AnyStore, RefusesKeysThatAreNotPlainNames) {
  for (const char* bad : {"", "a//b", "a/../b", "a/", "."}) {
    EXPECT_THROW(store->put(bad, bytes_of("")), ValueError) << bad;
    EXPECT_THROW(static_cast<void>(store->open(bad)), ValueError) << bad;
  }
}

TEST_P(AnyStore, NamesAKeyAfterThoseAboveIt) {
  EXPECT_EQ(store->describe(key("a/1")), store->describe(key("a")) + "/1");
  EXPECT_EQ(store->identify(key("a/1")), store->identify(key("a")) + "/1");
  if (const auto path = store->local_path(key("a.b"))) {
    EXPECT_TRUE(stamp_of(*path).has_value());
    EXPECT_FALSE(traits.has_latency);
  }
}

TEST_P(AnyStore, ListsByWholePartsOrSaysThatItCannot) {
  if (!traits.lists) {
    EXPECT_EQ(error_code_of([&] { return store->list(top); }), ENOTSUP);
    return;
  }
  EXPECT_THAT(store->list(top), ElementsAre("a", "a.b", "ab", "empty", "é %41?#"));
  EXPECT_THAT(store->list(key("a")), ElementsAre("1", "long"));
  EXPECT_THAT(store->list(key("a.b")), IsEmpty());
  EXPECT_THAT(store->list(key("absent")), IsEmpty());
  EXPECT_THAT(keys_below(*store, key("a")), ElementsAre("1/x", "long"));
}

TEST_P(AnyStore, RefusesEachWriteUnlessItWrites) {
  if (traits.writes) return store->check_writable();
  EXPECT_THROW(store->check_writable(), ValueError);
  EXPECT_THROW(store->put(key("a.b"), bytes_of("new")), ValueError);
  EXPECT_THROW(static_cast<void>(store->stage(key("a"))), ValueError);
  EXPECT_THROW(store->erase(key("a.b")), ValueError);
  EXPECT_EQ(text_at("a.b"), "a.b");
}

TEST_P(AnyStore, JoinsWhatWasUploadedInParts) {
  if (!traits.writes) return;
  const std::unique_ptr<Upload> upload = store->upload(key("new/value"));
  upload->append(std::vector(1000, bytes_of("xyz")));
  upload->append(std::vector{bytes_of(""), bytes_of("end")});
  EXPECT_EQ(text_at("new/value"), "absent");
  upload->commit();
  EXPECT_EQ(text_at("new/value").substr(2998), "yzend");
}

TEST_P(AnyStore, AValueIsReplacedWholeOrNotAtAll) {
  if (!traits.writes) return;
  const std::unique_ptr<Value> opened = store->open(key("a/1/x"));
  {
    const std::unique_ptr<Upload> abandoned = store->upload(key("a/1/x"));
    abandoned->append(std::vector{bytes_of("half")});
    EXPECT_THAT(store->list(key("a/1")), ElementsAre("x"));
  }
  EXPECT_EQ(text_at("a/1/x"), "a/1/x");
  store->put(key("a/1/x"), bytes_of("newer"));
  EXPECT_EQ(text_at("a/1/x"), "newer");
  EXPECT_EQ(opened->text(), "a/1/x");
  // Where others can write, readers must be able to tell.
  EXPECT_TRUE(!traits.is_shared || stamp_at("a/1/x") != opened->version());
}

TEST_P(AnyStore, ErasesByWholeParts) {
  if (!traits.writes) return;
  for (const char* name : {"a", "empty", "absent/too"}) store->erase(key(name));
  EXPECT_THAT(keys_below(*store, top), ElementsAre("a.b", "ab/1", "é %41?#"));
}

TEST_P(AnyStore, AStageAppearsWholeAndReplacesOnlyIfAsked) {
  if (!traits.writes) return;
  const std::string place = key("deep/down");
  const auto staged = [&](const char* name) {
    std::unique_ptr<Stage> stage = store->stage(place);
    stage->store()->put(name, bytes_of(name));
    EXPECT_EQ(stage->store()->open(name)->text(), name);
    EXPECT_TRUE(!traits.renames || !store->open(join_key(place, name)));
    return stage;
  };
  staged("abandoned");
  EXPECT_THAT(keys_below(*store, key("deep")), IsEmpty());
  staged("first")->commit(false);
  EXPECT_EQ(error_code_of([&] { staged("second")->commit(false); }), EEXIST);
  EXPECT_THAT(keys_below(*store, place), ElementsAre("first"));
  staged("third/x")->commit(true);
  EXPECT_THAT(keys_below(*store, place), ElementsAre("third/x"));
  EXPECT_EQ(text_at("deep/down/third/x"), "third/x");
}

TEST_P(AnyStore, RevisionsOfOneKeyAreAllKept) {
  if (!traits.is_shared) return;
  for_each_concurrently(4, [&](std::size_t /*number*/) {
    revise(store, {key("tally")}, [&](const StorePtr& guarded) {
      const std::unique_ptr<Value> old = guarded->open(key("tally"));
      guarded->put(key("tally"), bytes_of((old ? old->text() : "") + '|'));
    });
  });
  EXPECT_EQ(text_at("tally"), "||||");
}

TEST_P(AnyStore, AClaimKeepsOnlyConflictingOnesWaiting) {
  if (!traits.is_shared) return;
  const auto claim = [&](std::int64_t number, bool exclusive) {
    return store->claim(key("a"), {{{number, number}}, exclusive});
  };
  std::shared_ptr<Claim> first = claim(1, false);
  EXPECT_TRUE(claim(1, false)->holds());
  EXPECT_TRUE(claim(2, true)->holds());
  std::atomic<bool> is_granted = false;
  std::thread rival([&] { is_granted = claim(1, true)->holds(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_FALSE(is_granted);
  first.reset();
  rival.join();
  EXPECT_TRUE(is_granted);
}

}  // namespace
}  // namespace chunkwise::internal
