#include "index/index_list.hpp"

#include <numeric>

#include "base/coords.hpp"

namespace chunkwise::internal {

namespace {

Run increasing(const Run& run) {
  if (run.step == 0 || run.count <= 1) return {run.start, 1, std::min<std::int64_t>(run.count, 1)};
  return run.step > 0 ? run : Run{run.last(), -run.step, run.count};
}

}  // namespace

std::int64_t Run::count_in_first_cell(std::int64_t extent) const {
  if (step == 0 || count == 1) return count;
  const std::int64_t offset = start % extent;
  return std::min(count, (step > 0 ? (extent - 1 - offset) / step : offset / -step) + 1);
}

Run Run::positions_between(std::int64_t begin, std::int64_t end) const {
  const auto before = [&](std::int64_t limit) {
    if (limit <= start) return std::int64_t{0};
    return std::min(count, step == 1 ? limit - start : ceil_div(limit - start, step));
  };
  return {before(begin), 1, before(end) - before(begin)};
}

std::int64_t Run::count_between(std::int64_t begin, std::int64_t end) const {
  if (step == 0) return begin <= start && start < end ? count : 0;
  return increasing(*this).positions_between(begin, end).count;
}

Run hull(const Run& a, const Run& b) {
  const Run x = increasing(a);
  const Run y = increasing(b);
  if (x.count == 0 || y.count == 0) return x.count == 0 ? y : x;
  std::int64_t step = x.count > 1 ? x.step : 0;
  if (step != 1) step = std::gcd(std::gcd(step, y.count > 1 ? y.step : 0), x.start - y.start);
  if (step == 0) return x;
  const std::int64_t first = std::min(x.start, y.start);
  return {first, step, (std::max(x.last(), y.last()) - first) / step + 1};
}

std::size_t IndexList::run_number(std::int64_t position) const {
  if (!table_) return 0;
  const auto& positions = table_->positions;
  return static_cast<std::size_t>(std::ranges::upper_bound(positions, position) -
                                  positions.begin() - 1);
}

Run IndexList::run_from(std::int64_t position) const {
  std::int64_t cursor = -1;
  return run_from(position, cursor);
}

Run IndexList::run_from(std::int64_t position, std::int64_t& cursor) const {
  if (!table_) return single_.part(position, size_ - position);
  if (cursor < 0) cursor = static_cast<std::int64_t>(run_number(position));
  while (position >= table_->positions[cursor] + table_->runs[cursor].count) ++cursor;
  const std::int64_t skip = position - table_->positions[cursor];
  return table_->runs[cursor].part(skip, table_->runs[cursor].count - skip);
}

IndexList IndexList::select(const IndexList& positions) const {
  if (positions.size() == 0) return {};
  if (!table_ && single_.start == 0 && single_.step == 1) return positions;
  if (!positions.table_ && positions.single_ == Run{0, 1, size_}) return *this;
  if (!table_ && !positions.table_) {
    const Run& wanted = positions.single_;
    return Run{single_.at(wanted.start), single_.step * wanted.step, wanted.count};
  }
  Builder builder;
  for (Run wanted : positions.runs()) {
    while (wanted.count > 0) {
      const std::size_t number = run_number(wanted.start);
      const Run& run = runs()[number];
      const std::int64_t skip = table_ ? wanted.start - table_->positions[number] : wanted.start;
      const std::int64_t length =
          Run{skip, wanted.step, wanted.count}.count_in_first_cell(run.count);
      builder.add({run.at(skip), length > 1 ? run.step * wanted.step : 1, length});
      wanted = wanted.part(length, wanted.count - length);
    }
  }
  return builder.build();
}

IndexList IndexList::relative_to(const Run& range) const {
  if (range.start == 0 && range.step == 1) return *this;
  Builder builder;
  for (const Run& run : runs()) {
    builder.add({(run.start - range.start) / range.step, run.step / range.step, run.count});
  }
  return builder.build();
}

Run IndexList::hull() const { return table_ ? table_->hull : increasing(single_); }

std::size_t IndexList::hash() const {
  // The ends are enough to tell most lists apart, and long lists cost no more than short ones.
  std::size_t hash = runs().size();
  for (const Run& run : {runs().front(), runs().back()}) {
    for (const std::int64_t value : {run.start, run.step, run.count}) {
      hash = mix_hash(hash, static_cast<std::uint64_t>(value));
    }
  }
  return hash;
}

bool operator==(const IndexList& a, const IndexList& b) {
  return (a.table_ && a.table_ == b.table_) || std::ranges::equal(a.runs(), b.runs());
}

void IndexList::Builder::add(const Run& run) {
  if (run.count == 0) return;
  if (!runs_.empty()) {
    Run& last = runs_.back();
    const std::int64_t gap = run.start - last.last();
    if ((last.count == 1 || last.step == gap) && (run.count == 1 || run.step == gap)) {
      last.step = gap;
      last.count += run.count;
      return;
    }
  }
  runs_.push_back({run.start, run.count == 1 ? 1 : run.step, run.count});
}

IndexList IndexList::Builder::build() {
  if (runs_.size() <= 1) return runs_.empty() ? IndexList() : IndexList(runs_.front());
  auto table = std::make_shared<Table>();
  IndexList list;
  table->positions.reserve(runs_.size());
  for (const Run& run : runs_) {
    table->positions.push_back(list.size_);
    list.size_ += run.count;
    table->hull = internal::hull(table->hull, run);
  }
  table->runs = std::move(runs_);
  list.table_ = std::move(table);
  return list;
}

}  // namespace chunkwise::internal
