#include "server/jobs/export.h"

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/system/canonical.h"

namespace frg {
namespace {

absl::Status SendObservables(FlowReader& reader, const std::vector<double>& times,
                             const ArraySender& sender) {
  const Trajectory& trajectory = reader.trajectory();
  Floats frame(reader.space().Size());
  Named<std::vector<double>> columns;
  for (double time : times) {
    FRG_RETURN_IF_ERROR(reader.VertexAt(time, absl::MakeSpan(frame)));
    Named<double> values = reader.space().Observables(frame);
    if (values.empty()) break;
    // The susceptibilities follow the vertex's size.
    for (int i = 0; double chi : trajectory.SusceptibilitiesAt(time)) {
      const std::string& order = trajectory.layout().susceptibilities(i).order();
      values.emplace(values.begin() + ++i, "susceptibility/" + order, chi);
    }
    columns.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      columns[i].first = values[i].first;
      columns[i].second.push_back(values[i].second);
    }
  }
  for (const auto& [name, values] : columns) FRG_RETURN_IF_ERROR(sender.Vector(name, values));
  return absl::OkStatus();
}

absl::Status SendArrays(const Named<SmallArray>& arrays, const ArraySender& sender) {
  for (const auto& [name, array] : arrays) FRG_RETURN_IF_ERROR(sender.Small(name, array));
  return absl::OkStatus();
}

absl::Status CheckDerived(const pb::Flow& flow, const pb::ReadFlowRequest& request) {
  const auto& known = SolverOf(flow.parameters()).derived();
  for (const std::string& group : request.derived()) {
    if (std::ranges::count(known, group) > 0) continue;
    return Invalid("flow ", flow.id(), " has no '", group.substr(0, 40), "'; its solver derives ",
                   known.empty() ? "nothing" : absl::StrJoin(known, ", "));
  }
  return absl::OkStatus();
}

// For a flow without a vertex.
absl::Status SendHeader(Engine& engine, const pb::Flow& flow, const ArraySender& sender) {
  const pb::Solver& solver = SolverOf(flow.parameters());
  pb::DataPart header;
  auto& legend = *(*header.mutable_flow() = flow).mutable_legend();
  for (const pb::Solver::Quantity& quantity : solver.observables()) {
    absl::StrAppend(&legend["conventions"], quantity.name(), ": ", quantity.help(), ". ");
  }
  if (NamesASystem(flow.parameters())) {
    FRG_ASSIGN_OR_RETURN(const auto system, engine.systems().Finder()(flow.parameters()));
    legend["system"] = ToToml(system->canonical());
  }
  return sender.Part(header);
}

absl::Status SendValues(const pb::Flow& flow, const ArraySender& sender) {
  for (const pb::Solver::Quantity& quantity : SolverOf(flow.parameters()).observables()) {
    const std::string& name = quantity.name();
    const bool is_there = flow.observables().contains(name);
    const pb::Observable one = is_there ? flow.observables().at(name) : pb::Observable();
    FRG_RETURN_IF_ERROR(sender.Vector(name, {is_there ? one.value() : NAN}));
    FRG_RETURN_IF_ERROR(sender.Vector(name + "_spread", {one.has_spread() ? one.spread() : NAN}));
  }
  return absl::OkStatus();
}

absl::Status SendResult(Engine& engine, const pb::Flow& flow, const pb::ReadFlowRequest& request,
                        const KeepGoing& keep_going, const ArraySender& sender) {
  // The space's error says why there is nothing else to send.
  if (!request.observables() && !request.order() && request.derived().empty()) {
    return engine.SpaceOf(flow).status();
  }
  FRG_RETURN_IF_ERROR(SendHeader(engine, flow, sender));
  if (request.observables()) FRG_RETURN_IF_ERROR(SendValues(flow, sender));
  if (!request.order() && request.derived().empty()) return absl::OkStatus();
  FRG_ASSIGN_OR_RETURN(const pb::Flow whole, engine.WithArrays(flow.id()));
  for (const auto& [name, array] : Sorted(whole.arrays())) {
    if (request.order()) FRG_RETURN_IF_ERROR(sender.Small(name, SmallArray::Of(array)));
  }
  for (const std::string& group : request.derived()) {
    FRG_ASSIGN_OR_RETURN(const Named<SmallArray> arrays, Stoppable(keep_going, [&] {
                           return Derive(group, whole, engine.systems().Finder());
                         }));
    FRG_RETURN_IF_ERROR(SendArrays(arrays, sender));
  }
  return absl::OkStatus();
}

absl::Status SendDerived(Engine& engine, SampledFlow& flow, const std::string& group,
                         const KeepGoing& keep_going, const ArraySender& sender) {
  FRG_ASSIGN_OR_RETURN(const pb::Flow whole, engine.WithArrays(flow.reader.flow().id()));
  const auto read = [&](double time, absl::Span<float> frame) {
    OrThrow(flow.reader.VertexAt(time, frame));
  };
  return Stoppable(keep_going, [&] {
    return SendArrays(flow.reader.space().Derive(group, {whole, flow.times, read}), sender);
  });
}

}  // namespace

absl::Status ArraySender::Small(const std::string& name, const SmallArray& array) const {
  pb::DataPart part;
  pb::ArrayChunk& chunk = *part.mutable_chunk();
  chunk.set_name(name);
  chunk.mutable_shape()->Add(array.shape.begin(), array.shape.end());
  chunk.mutable_values()->Add(array.values.begin(), array.values.end());
  chunk.set_complex(array.complex);
  return send_(part);
}

absl::Status ArraySender::Vector(const std::string& name, const std::vector<double>& values) const {
  return Small(name, SmallArray::List(values));
}

absl::Status ArraySender::Times(const std::vector<double>& times, const TimeRange& range) const {
  std::vector<double> scales = times;
  for (double& scale : scales) scale = range.ScaleAt(scale);
  FRG_RETURN_IF_ERROR(Vector("times", times));
  return Vector("scales", scales);
}

absl::Status ArraySender::Vertices(const std::string& name, const StateSpace& space, int count,
                                   const VertexSource& source) const {
  pb::DataPart part;
  pb::ArrayChunk& chunk = *part.mutable_chunk();
  chunk.set_name(name);
  chunk.add_shape(count);
  const VertexForm form = space.Form();
  chunk.mutable_shape()->Add(form.shape.begin(), form.shape.end());
  chunk.set_complex(form.complex);
  std::string& data = *chunk.mutable_data();
  const auto append = [&](absl::Span<const float> piece) {
    std::string_view bytes(reinterpret_cast<const char*>(piece.data()),
                           piece.size() * sizeof(float));
    while (!bytes.empty()) {
      if (data.size() == kChunkBytes) {
        OrThrow(send_(part));
        chunk.clear_name();
        chunk.clear_shape();
        data.clear();
      }
      const std::string_view fitting = bytes.substr(0, kChunkBytes - data.size());
      data.append(fitting);
      bytes.remove_prefix(fitting.size());
    }
  };
  return Guarded([&] {
    Floats frame(space.Size());
    for (int index = 0; index < count; ++index) {
      FRG_RETURN_IF_ERROR(source(index, absl::MakeSpan(frame)));
      space.Expand(frame, append);
    }
    return send_(part);
  });
}

absl::StatusOr<SampledFlow> SampledFlow::Open(Engine& engine, const pb::Flow& flow,
                                              const pb::Sampling& sampling, bool reserves,
                                              const KeepGoing& keep_going) {
  // Checked against the summary first, so that a bad request recomputes nothing.
  if (const auto times = SampleTimes(sampling, TimeRangeOf(flow)); !times.ok()) {
    return Invalid(times.status().message(), " (flow ", flow.id(), ")");
  }
  const pb::Keep need = IsOnlyTheStop(sampling) ? pb::LAST : pb::TRAJECTORY;
  FRG_ASSIGN_OR_RETURN(FlowReader reader,
                       FlowReader::Open(engine, flow, {need, reserves}, keep_going));
  // A recomputed flow may stop a little earlier.
  const TimeRange range = TimeRangeOf(reader.flow());
  FRG_ASSIGN_OR_RETURN(std::vector<double> times,
                       SampleTimes(sampling, range, /*may_extrapolate=*/sampling.has_times()));
  std::erase_if(times, [&](double time) { return time > range.stop; });
  if (times.empty()) return SampleTimes(sampling, range).status();
  return SampledFlow{std::move(reader), std::move(times)};
}

absl::Status SampledFlow::SendTimes(const ArraySender& sender) const {
  return sender.Times(times, TimeRangeOf(reader.flow()));
}

absl::Status SampledFlow::SendVertices(const ArraySender& sender) {
  return sender.Vertices(
      reader.space().Form().name, reader.space(), static_cast<int>(times.size()),
      [&](int index, absl::Span<float> vertex) { return reader.VertexAt(times[index], vertex); });
}

absl::Status ExportFlow(Engine& engine, const pb::ReadFlowRequest& request,
                        const KeepGoing& keep_going, const ArraySender& sender) {
  FRG_ASSIGN_OR_RETURN(const pb::Flow stored, engine.queue().Await(request.id(), keep_going));
  FRG_RETURN_IF_ERROR(CheckDerived(stored, request));
  if (!HasVertex(stored.parameters())) {
    return SendResult(engine, stored, request, keep_going, sender);
  }
  FRG_ASSIGN_OR_RETURN(SampledFlow flow, SampledFlow::Open(engine, stored, request.sampling(),
                                                           /*reserves=*/true, keep_going));
  const StateSpace& space = flow.reader.space();
  Floats last(request.order() && !space.Axes().empty() ? space.Size() : 0);
  if (!last.empty())
    FRG_RETURN_IF_ERROR(flow.reader.VertexAt(flow.times.back(), absl::MakeSpan(last)));
  pb::DataPart header;
  *header.mutable_flow() = flow.reader.flow();
  for (auto& [name, text] : space.Legend(last)) {
    (*header.mutable_flow()->mutable_legend())[name] = text;
  }
  FRG_RETURN_IF_ERROR(sender.Part(header));
  FRG_RETURN_IF_ERROR(flow.SendTimes(sender));
  if (request.observables()) FRG_RETURN_IF_ERROR(SendObservables(flow.reader, flow.times, sender));
  if (!last.empty()) {
    const ModeChoice choice{request.contender(), request.partner()};
    FRG_RETURN_IF_ERROR(SendArrays(space.Axes(), sender));
    FRG_RETURN_IF_ERROR(SendArrays(space.OrderArrays(std::exchange(last, {}), choice), sender));
  }
  for (const std::string& group : request.derived()) {
    FRG_RETURN_IF_ERROR(SendDerived(engine, flow, group, keep_going, sender));
  }
  return request.omit_vertices() ? absl::OkStatus() : flow.SendVertices(sender);
}

absl::StatusOr<std::vector<double>> SampleTimes(const pb::Sampling& sampling,
                                                const TimeRange& range, bool may_extrapolate) {
  const auto [start_scale, start, stop] = range;
  if (IsOnlyTheStop(sampling)) return std::vector{stop};
  const auto& values =
      sampling.has_scales() ? sampling.scales().values() : sampling.times().values();
  const int count = sampling.snapshots() + values.size();
  if (count < 1 || count > kMaxSnapshots) {
    return Invalid("snapshots is ", count, ", but must be from 1 to ", kMaxSnapshots);
  }
  if (sampling.has_snapshots()) return EvenTimes(start, stop, count);

  // A final scale that was printed with four digits still counts as the stop.
  constexpr double kSlack = 5e-4;
  std::vector<double> times;
  for (double value : values) {
    const double time = sampling.has_scales() ? std::log(start_scale / value) : value;
    if (time >= start - 1e-12 && time <= stop + kSlack) {
      times.push_back(std::clamp(time, start, stop));
    } else if (time > stop && may_extrapolate && std::isfinite(time)) {
      times.push_back(time);
    } else if (sampling.has_scales()) {
      return Invalid("scale is ", Shortest(value), ", but this flow runs from ",
                     range.ScaleAt(start), " down to ", range.ScaleAt(stop));
    } else {
      return Invalid("time is ", Shortest(value), ", but this flow runs from ", start, " to ",
                     stop);
    }
  }
  return times;
}

}  // namespace frg
