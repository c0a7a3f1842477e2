// Writing and reading time steps.

#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/fail.hpp"
#include "cluster/collective/exchange/gathering.hpp"
#include "cluster/collective/files/run_folder.hpp"
#include "cluster/collective/run_fields.hpp"

namespace chunkwise::internal::inline collective {

namespace {

/// For each array that the servers write, its row and its document.
using Placement = std::map<std::string, std::tuple<std::int64_t, std::string>>;

/// On the leader. A definition is checked against the series once, as that takes long.
Placement prepare_step(const Session& session, OpenRun& run, const std::vector<RunField>& fields,
                       const NewStep& next) {
  std::map<std::string, TimeSeries::Wanted> wanted;
  const TimeSeries* known = run.folder->open_series();
  for (const RunField& field : fields) {
    const auto& converter = run.definitions.at(field.name).converter;
    if (converter && converter->held() == field.held.dtype && known != nullptr &&
        known->rows(field.name) > 0) {
      continue;
    }
    wanted.insert({field.name,
                   {series_document(session, field), field.options.attrs.value_or("{}"),
                    packs(field.held.dtype, field.options)}});
  }
  TimeSeries& series = run.folder->series_to_write();
  series.prepare(next, wanted);
  Placement placement;
  for (const auto& [name, held, options] : fields) {
    const Json& document = series.arrays().at(name);
    if (wanted.contains(name)) {
      run.definitions.at(name).converter =
          std::make_shared<RowConverter>(held.dtype, document, options.layout.keep_bits);
    }
    if (!is_gathered(document)) placement[name] = {series.rows(name), dump_json(document)};
  }
  return placement;
}

/// Collective. Gives `next` on the leader the rows of `fields`.
void gather_rows(Session& session, const OpenRun& run, const std::vector<const RunField*>& fields,
                 NewStep& next) {
  std::vector<const HeldArray*> arrays;
  arrays.reserve(fields.size());
  for (const RunField* field : fields) arrays.push_back(&field->held);
  const std::string shares = gather_shares(session.everyone(), session.compute_number(), arrays);
  session.everyone().lead([&] {
    std::vector<Bytes> values = join_shares(shares, arrays);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string& name = fields[i]->name;
      try {
        next.rows[name] = (*run.definitions.at(name).converter)(std::move(values[i]));
      } catch (const Error&) {
        const std::string path = join_key(join_key(run.path, TimeSeries::kKey), name);
        RankFailure(std::current_exception()).within(path).raise();
      }
    }
  });
}

}  // namespace

void write_timestep(Session& session, TeamCall& call) {
  OpenRun& run = run_of(session, call);
  const std::vector<RunField> fields = fields_of(run, call);
  NewStep next{step_of(call), call.terms.get<std::optional<double>>("the time").value_or(NAN)};
  for (const RunField& field : fields) next.rows[field.name];
  const Placement placement =
      session.everyone().lead([&] { return prepare_step(session, run, fields, next); });
  session.note_unsaved_steps();

  const std::string folder = join_key(run.path, TimeSeries::kKey);
  std::vector<const RunField*> small;
  std::vector<WrittenArray> large;
  for (const RunField& field : fields) {
    const auto found = placement.find(field.name);
    if (found == placement.end()) {
      small.push_back(&field);
      continue;
    }
    const auto& [row, document] = found->second;
    large.push_back(written_array(field, parse_json(document), folder));
    large.back().row = row;
  }
  if (!small.empty()) gather_rows(session, run, small, next);

  std::string context = fmt::format("time step {} was not saved", next.step);
  if (!large.empty()) {
    session.defer_write(
        write_arrays(session.station(), large, std::make_shared<FileBatch>(folder), run.path),
        [leader = run.folder, next] {
          TimeSeries& series = leader->series_to_write();
          series.add(next);
          if (series.is_due()) series.save_or_take_back(next);
        },
        std::move(context));
    return;
  }
  std::function<void()> save;
  if (run.folder) {
    run.folder->series_to_write().add(next);
    if (run.folder->series_to_write().is_due()) {
      save = [leader = run.folder, next] { leader->series_to_write().save_or_take_back(next); };
    }
  }
  session.defer(std::move(save), std::move(context));
}

void read_timestep(Session& session, TeamCall& call) {
  const OpenRun& run = run_of(session, call);
  const std::vector<RunField> fields = fields_of(run, call);
  const auto [found, time] = session.everyone().lead([&] {
    const TimeSeries series(run.folder->files(), SeriesGroup::Source::Listing);
    const auto place = static_cast<std::size_t>(series.place_of(step_of(call)));
    std::vector<std::tuple<std::int64_t, bool>> rows;
    for (const auto& [name, held, options] : fields) {
      const std::int64_t row = series.row_of(name, step_of(call));
      const ArrayMetadata stored = parse_array_document(series.arrays().at(name));
      rows.emplace_back(row,
                        Packing::applies(held.dtype, stored.geometry.dtype, stored.attrs.json));
    }
    return std::tuple(rows, series.timeline().times[place]);
  });
  if (!std::isnan(time)) call.time = time;
  const std::string folder = join_key(run.path, TimeSeries::kKey);
  std::vector<ReadRequest> requests;
  requests.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto [row, is_packed] = found[i];
    requests.push_back({.held = fields[i].held,
                        .path = join_key(folder, fields[i].name),
                        .decodes = is_packed,
                        .row = row});
  }
  read_stored(session, requests);
}

}  // namespace chunkwise::internal::inline collective
