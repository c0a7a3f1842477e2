#include "cluster/messages/rank_failure.hpp"

#include <array>
#include <cerrno>
#include <new>

#include "base/fail.hpp"
#include "chunkwise/linalg_errors.hpp"
#include "chunkwise/numerics.hpp"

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
    error_class<KeyError>(),   error_class<OverflowError>(), error_class<ZeroDivisionError>(),
    error_class<Error>()};

}  // namespace

void RankFailure::describe(const std::exception& error) {
  kind_ = 0;
  while (kind_ + 1 < std::ssize(kErrorClasses) && !kErrorClasses[kind_].matches(error)) ++kind_;
  if (const auto* io = dynamic_cast<const IoError*>(&error)) code_ = io->code();
  message_ = error.what();
}

RankFailure::RankFailure(const std::exception_ptr& error) {
  if (!error) return;
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    describe(IoError("out of memory", ENOMEM));
  } catch (const std::exception& caught) {
    describe(caught);
  } catch (...) {
    describe(Error("an unknown exception"));
  }
}

RankFailure RankFailure::within(std::string_view context) const {
  RankFailure failure = *this;
  if (*this && !context.empty()) failure.message_ = fmt::format("{}: {}", context, message_);
  return failure;
}

void RankFailure::raise(const std::exception_ptr& own) const {
  if (!*this) return;
  try {
    if (own) std::rethrow_exception(own);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): all ranks throw the agreed one
  }
  kErrorClasses.at(kind_).raise(message_, code_);
}

}  // namespace chunkwise::internal
