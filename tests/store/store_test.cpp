#include "store/store.hpp"

#include <gmock/gmock.h>

#include <cerrno>

#include "chunkwise/error.hpp"
#include "store/directory_store.hpp"
#include "store/memory_store.hpp"
#include "store/temporary_folder.hpp"

namespace chunkwise::internal {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

ByteView bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::string text_of(const Value& value) {
  std::string text(value.size(), '\0');
  value.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

class AnyStore : public testing::TestWithParam<std::string> {
 protected:
  TemporaryFolder folder;
  StorePtr store =
      GetParam() == "memory" ? make_memory_store() : make_directory_store(folder.path());
};

INSTANTIATE_TEST_SUITE_P(All, AnyStore, testing::Values("memory", "directory"));

TEST_P(AnyStore, ReadsRangesOfWhatWasUploadedInParts) {
  EXPECT_EQ(store->open("a/b"), nullptr);
  const std::unique_ptr<Upload> upload = store->upload("a/b");
  upload->append(std::vector(1000, bytes_of("xyz")));
  upload->append(std::vector{bytes_of(""), bytes_of("end")});
  upload->commit();
  const std::unique_ptr<Value> value = store->open("a/b");
  ASSERT_EQ(value->size(), 3003);
  std::string part(5, '\0');
  value->read(2998, std::as_writable_bytes(std::span(part)));
  EXPECT_EQ(part, "yzend");
  EXPECT_THROW(value->read(2999, std::as_writable_bytes(std::span(part))), DataError);
}

TEST_P(AnyStore, AValueIsReplacedWholeOrNotAtAll) {
  store->put("k", bytes_of("old"));
  const std::unique_ptr<Value> opened = store->open("k");
  {
    const std::unique_ptr<Upload> abandoned = store->upload("k");
    abandoned->append(std::vector{bytes_of("half")});
    EXPECT_THAT(store->list(""), ElementsAre("k"));
  }
  EXPECT_EQ(text_of(*store->open("k")), "old");
  store->put("k", bytes_of("newer"));
  EXPECT_EQ(text_of(*store->open("k")), "newer");
  EXPECT_EQ(text_of(*opened), "old");
  EXPECT_THAT(folder.hidden_files(), IsEmpty());
}

TEST_P(AnyStore, ListsAndErasesByWholeParts) {
  for (const char* key : {"a/2", "a/1/x", "a.b", "ab/1", "é é"}) store->put(key, bytes_of(""));
  EXPECT_THAT(store->list(""), ElementsAre("a", "a.b", "ab", "é é"));
  EXPECT_THAT(store->list("a"), ElementsAre("1", "2"));
  EXPECT_THAT(store->list("a.b"), IsEmpty());
  store->erase("a");
  store->erase("absent/too");
  EXPECT_THAT(store->list(""), ElementsAre("a.b", "ab", "é é"));
  EXPECT_THAT(folder.hidden_files(), IsEmpty());
}

TEST_P(AnyStore, AStageAppearsWholeAndReplacesOnlyIfAsked) {
  const auto staged = [&](const char* key) {
    std::unique_ptr<Stage> stage = store->stage("deep/down");
    stage->store()->put(key, bytes_of(key));
    return stage;
  };
  staged("abandoned");
  EXPECT_THAT(store->list(""), IsEmpty());
  staged("first")->commit(false);
  try {
    staged("second")->commit(false);
    ADD_FAILURE() << "it replaced the keys";
  } catch (const IoError& error) {
    EXPECT_EQ(error.code(), EEXIST);
  }
  EXPECT_THAT(store->list("deep/down"), ElementsAre("first"));
  staged("third/x")->commit(true);
  EXPECT_THAT(store->list("deep/down"), ElementsAre("third"));
  EXPECT_EQ(text_of(*store->open("deep/down/third/x")), "third/x");
  EXPECT_THAT(folder.hidden_files(), IsEmpty());
}

TEST_P(AnyStore, RefusesKeysThatAreNotPlainNames) {
  for (const char* key : {"", "a//b", "a/../b", "a/", "."}) {
    EXPECT_THROW(store->put(key, bytes_of("")), ValueError) << key;
    EXPECT_THROW(static_cast<void>(store->open(key)), ValueError) << key;
  }
}

}  // namespace
}  // namespace chunkwise::internal
