// The API's messages, and small helpers on them that both ends need.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "frg/v1/service.pb.h"

namespace frg {

namespace pb = v1;

// The most flows in one sweep, and the most snapshots in one request.
inline constexpr int kMaxSweepFlows = 100'000;
inline constexpr int kMaxSnapshots = 10'000;

// The most points at which bands are computed.
inline constexpr int kMaxKPoints = 20'000;

// Large arrays travel in pieces of this size.
inline constexpr size_t kChunkBytes = 1 << 20;

// What `leading` holds in place of an order.
inline constexpr const char* kNoOrder = "none";
inline constexpr const char* kUnresolved = "unresolved";

// OrderedState.state where nothing orders.
inline constexpr const char* kNormalState = "normal";

// Two findings disagree if their scales differ by more than this factor.
inline constexpr double kScaleTolerance = 1.5;

inline bool HasEnded(pb::State state) { return state != pb::QUEUED && state != pb::RUNNING; }

inline pb::State StateOf(const pb::Job& job) {
  if (job.has_model()) return job.model().state();
  return job.has_flow() ? job.flow().state() : job.sweep().state();
}

inline std::string IdOf(const pb::Model& model) {
  return model.name() + "@" + std::to_string(model.version());
}

inline std::string IdOf(const pb::Job& job) {
  if (job.has_model()) return IdOf(job.model());
  return job.has_flow() ? std::to_string(job.flow().id()) : job.sweep().name();
}

// Flows, findings and predictions name the parts of a result alike.
template <typename Result>
bool HasScale(const Result& result) {
  return result.final_scale() > 0;
}

template <typename From, typename To>
void CopyResult(const From& from, To& to) {
  if (HasScale(from)) {
    to.set_diverged(from.diverged());
    to.set_final_scale(from.final_scale());
  }
  if (!from.leading().empty()) to.set_leading(from.leading());
  if (from.has_instability()) *to.mutable_instability() = from.instability();
  *to.mutable_observables() = from.observables();
}

// A message's map has no fixed order.
template <typename Value>
std::map<std::string, Value> Sorted(const google::protobuf::Map<std::string, Value>& map) {
  return {map.begin(), map.end()};
}

// One line of JSON with the fields' own names; zeros and empty lists are included.
std::string ToJson(const google::protobuf::Message& message);

// Unknown fields, as from a later release, are ignored.
bool FromJson(const std::string& json, google::protobuf::Message& message);

}  // namespace frg
