// Picks snapshots along flows, and sends them as the named arrays of data.proto.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "common/messages.h"
#include "frg/v1/service.pb.h"
#include "server/jobs/flow_reader.h"

namespace frg {

// The range of l = ln(start_scale / scale) that a flow covers.
struct TimeRange {
  double start_scale;
  double start, stop;

  double ScaleAt(double time) const { return start_scale * std::exp(-time); }
};

inline TimeRange TimeRangeOf(const pb::Flow& flow) {
  return {flow.start_scale(), flow.start_time(), flow.final_time()};
}

inline bool IsOnlyTheStop(const pb::Sampling& sampling) {
  return sampling.where_case() == pb::Sampling::WHERE_NOT_SET || sampling.snapshots() == 1;
}

// The times that `sampling` picks. Those after the stop are refused unless `may_extrapolate`.
absl::StatusOr<std::vector<double>> SampleTimes(const pb::Sampling& sampling,
                                                const TimeRange& range,
                                                bool may_extrapolate = false);

// The sending side of a stream of DataPart.
class ArraySender {
 public:
  using Send = std::function<absl::Status(const pb::DataPart&)>;
  using VertexSource = std::function<absl::Status(int index, absl::Span<float> vertex)>;

  explicit ArraySender(Send send) : send_(std::move(send)) {}

  absl::Status Part(const pb::DataPart& part) const { return send_(part); }
  absl::Status Small(const std::string& name, const SmallArray& array) const;
  absl::Status Vector(const std::string& name, const std::vector<double>& values) const;
  // "times", and the "scales" that they stand for.
  absl::Status Times(const std::vector<double>& times, const TimeRange& range) const;
  // The whole vertices of `count` frames, of which one at a time is in memory.
  absl::Status Vertices(const std::string& name, const StateSpace& space, int count,
                        const VertexSource& source) const;

 private:
  Send send_;
};

// A flow that is open for reading at the times that a sampling picks.
struct SampledFlow {
  // Waits for the flow. `reserves` is as for FlowReader.
  static absl::StatusOr<SampledFlow> Open(Engine& engine, const pb::Flow& flow,
                                          const pb::Sampling& sampling, bool reserves,
                                          const KeepGoing& keep_going);

  absl::Status SendTimes(const ArraySender& sender) const;
  absl::Status SendVertices(const ArraySender& sender);

  FlowReader reader;
  std::vector<double> times;
};

absl::Status ExportFlow(Engine& engine, const pb::ReadFlowRequest& request,
                        const KeepGoing& keep_going, const ArraySender& sender);

}  // namespace frg
