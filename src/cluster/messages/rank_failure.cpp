#include "cluster/messages/rank_failure.hpp"

#include <array>
#include <cerrno>
#include <new>

#include "base/fail.hpp"
#include "base/packing.hpp"
#include "chunkwise/linalg_errors.hpp"

namespace chunkwise::internal {

namespace {

struct ErrorClass {
  bool (*matches)(const std::exception&);
  void (*raise)(const std::string& message, int code);
};

template <class Exception>
constexpr ErrorClass error_class() {
  return {
      [](const std::exception& error) { return dynamic_cast<const Exception*>(&error) != nullptr; },
      [](const std::string& message, [[maybe_unused]] int code) {
        if constexpr (std::is_same_v<Exception, IoError>) {
          throw IoError(message, code);
        } else {
          throw Exception(message);
        }
      }};
}

/// A class stands before its base.
constexpr std::array kErrorClasses = {
    error_class<IoError>(),    error_class<DataError>(),     error_class<StaleError>(),
    error_class<AxisError>(),  error_class<LinAlgError>(),   error_class<BudgetError>(),
    error_class<ValueError>(), error_class<TypeError>(),     error_class<IndexError>(),
    error_class<KeyError>(),   error_class<OverflowError>(), error_class<Error>()};

std::string encode(const std::exception& error) {
  std::size_t kind = 0;
  while (kind + 1 < kErrorClasses.size() && !kErrorClasses[kind].matches(error)) ++kind;
  const auto* io = dynamic_cast<const IoError*>(&error);
  return packed_text(kind, io != nullptr ? io->code() : 0, std::string_view(error.what()));
}

}  // namespace

RankFailure::RankFailure(const std::exception_ptr& error) {
  if (!error) return;
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    encoded_ = encode(IoError("out of memory", ENOMEM));
  } catch (const std::exception& caught) {
    encoded_ = encode(caught);
  } catch (...) {
    encoded_ = encode(Error("an unknown exception"));
  }
}

RankFailure RankFailure::decode(std::string_view bytes) {
  RankFailure failure;
  failure.encoded_ = bytes;
  return failure;
}

RankFailure RankFailure::within(std::string_view context) const {
  if (!*this || context.empty()) return *this;
  Unpacker reader(encoded_);
  Packer writer;
  writer.put(reader.take<std::int64_t>());
  writer.put(reader.take<std::int64_t>());
  return decode(writer.put(fmt::format("{}: {}", context, reader.take<std::string_view>())).text());
}

void RankFailure::raise(const std::exception_ptr& own) const {
  if (!*this) return;
  try {
    if (own) std::rethrow_exception(own);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): all ranks throw the agreed one
  }
  Unpacker reader(encoded_);
  const auto kind = reader.take<std::size_t>();
  const auto code = reader.take<int>();
  kErrorClasses.at(kind).raise(reader.take<std::string>(), code);
}

}  // namespace chunkwise::internal
