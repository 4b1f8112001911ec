#include "server/analysis/directory.h"

#include <google/protobuf/text_format.h>

#include "server/jobs/names.h"
#include "server/system/canonical.h"

namespace frg {
namespace {

// Unlike the serialised message, this has its maps in order.
std::string TextOf(const google::protobuf::Message& request) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(request, &text);
  return text;
}

}  // namespace

absl::StatusOr<pb::Sweep> JobDirectory::CreateSweep(pb::CreateSweepRequest request,
                                                    const KeepGoing& keep_going) const {
  const auto create = [&]() -> absl::StatusOr<pb::Sweep> {
    // Converging a sweep that exists changes its flows.
    if (request.converge()) FRG_RETURN_IF_ERROR(models_.CheckSweepUnused(request.name()));
    return engine_.sweeps().Create(request, keep_going);
  };
  if (!request.name().empty()) return create();
  const std::string name = "sweep-" + Sha256(TextOf(request)).substr(0, 8);
  // The name may belong to another request, or to this one's sweep after it has lost flows.
  for (int attempt = 1; true; ++attempt) {
    request.set_name(attempt == 1 ? name : absl::StrCat(name, "-", attempt));
    absl::StatusOr<pb::Sweep> sweep = create();
    if (!absl::IsAlreadyExists(sweep.status())) return sweep;
  }
}

absl::StatusOr<pb::Model> JobDirectory::Train(pb::TrainRequest request,
                                              const KeepGoing& keep_going) {
  if (!request.name().empty()) return models_.Train(request, keep_going);
  FRG_ASSIGN_OR_RETURN(const std::string content, ContentOf(request));
  request.set_name("model-" + Sha256(content).substr(0, 12));
  const std::lock_guard lock(train_mutex_);
  absl::StatusOr<pb::Model> known = models_.Get(request.name());
  if (known.ok() && !HasEnded(known->state())) return known;
  if (known.ok() && known->state() == pb::SUCCEEDED && !IsOutdated(*known)) return known;
  return models_.Train(request, keep_going);
}

// The names in a request may come to stand for other flows, or for a newer model.
absl::StatusOr<std::string> JobDirectory::ContentOf(const pb::TrainRequest& request) const {
  std::string content = TextOf(request);
  for (const std::string& name : {request.sweep(), request.fine()}) {
    if (name.empty()) continue;
    FRG_ASSIGN_OR_RETURN(const Sweeps::Origin origin, engine_.sweeps().OriginOf(name));
    FRG_ASSIGN_OR_RETURN(const pb::Sweep sweep, engine_.sweeps().Get(name));
    absl::StrAppend(&content, "sweep ", origin.id, " less ", sweep.counts().removed(),
                    origin.request.converge() ? " converged\n" : "\n");
  }
  if (!request.start_from().empty()) {
    FRG_ASSIGN_OR_RETURN(const auto start, models_.Load(request.start_from()));
    absl::StrAppend(&content, IdOf(start->model()), TextOf(start->model().create_time()));
  }
  return content;
}

absl::StatusOr<pb::Job> JobDirectory::Get(const std::string& id) const {
  absl::StatusOr<pb::Job> job = engine_.Get(id);
  if (!absl::IsNotFound(job.status()) || FlowNumber(id)) return job;
  const absl::StatusOr<pb::Model> model = models_.Get(id);
  if (absl::IsNotFound(model.status())) {
    return absl::NotFoundError(
        absl::StrCat("there is no sweep or model named '", id.substr(0, 200), "'"));
  }
  FRG_RETURN_IF_ERROR(model.status());
  *job.emplace().mutable_model() = *model;
  return job;
}

absl::Status JobDirectory::Watch(const std::string& id, const KeepGoing& keep_going,
                                 const std::function<absl::Status(const pb::Job&)>& send) const {
  using Clock = std::chrono::steady_clock;
  std::string last;
  Clock::time_point sent;
  return engine_.changes().Await(keep_going, [&]() -> absl::StatusOr<bool> {
    FRG_ASSIGN_OR_RETURN(pb::Job job, Get(id));
    const bool ended = HasEnded(StateOf(job));
    if (!ended) job.set_notice(engine_.notice());
    const bool changed = job.SerializeAsString() != last;
    if (ended || Clock::now() - sent > std::chrono::milliseconds(changed ? 50 : 1800)) {
      FRG_RETURN_IF_ERROR(send(job));
      last = job.SerializeAsString();
      sent = Clock::now();
    }
    return ended;
  });
}

absl::StatusOr<pb::Job> JobDirectory::Cancel(const std::string& id) const {
  FRG_ASSIGN_OR_RETURN(const pb::Job job, Get(id));
  if (job.has_sweep()) models_.Cancel(id).IgnoreError();  // a model may have the same name
  FRG_RETURN_IF_ERROR(job.has_model() ? models_.Cancel(id) : engine_.Cancel(id));
  return Get(id);
}

absl::Status JobDirectory::Remove(const std::string& id, const KeepGoing& keep_going) const {
  FRG_ASSIGN_OR_RETURN(const pb::Job job, Get(id));
  if (const auto model = models_.Get(id); job.has_sweep() && model.ok()) {
    return Invalid("a sweep and a model are both named '", id, "'; remove the model first, as ",
                   IdOf(*model));
  }
  if (job.has_sweep()) FRG_RETURN_IF_ERROR(models_.CheckSweepUnused(id));
  if (job.flow().has_sweep()) FRG_RETURN_IF_ERROR(models_.CheckSweepUnused(job.flow().sweep()));
  return job.has_model() ? models_.Remove(id, keep_going) : engine_.Remove(id, keep_going);
}

}  // namespace frg
