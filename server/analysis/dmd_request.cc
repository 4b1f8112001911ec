#include "server/analysis/dmd_request.h"

#include <map>
#include <numeric>

#include "common/messages.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/dmd/decomposition.h"
#include "server/dmd/mode_channels.h"

namespace frg {
namespace {

constexpr size_t kMaxDmdFlows = 10'000;

// Checks a request. `named` holds its flows, and its method and reconstruction or their defaults.
absl::StatusOr<DmdOptions> ReadDmdOptions(const pb::DecomposeRequest& request,
                                          const pb::Dmd& named) {
  constexpr int kMaxRank = 64;
  const std::map<std::string, DmdMethod> methods = {{"optimized", DmdMethod::kOptimized},
                                                    {"exact", DmdMethod::kExact},
                                                    {"sparse", DmdMethod::kSparse}};
  if (!methods.contains(named.method())) {
    return Invalid("method is '", named.method(), "', but must be optimized, exact or sparse");
  }
  if (named.flows_size() > 1 && named.method() != "exact") {
    return Invalid("method is ", named.method(), ", but several flows need exact");
  }
  if (named.reconstruction() != "amplitudes" && named.reconstruction() != "projection") {
    return Invalid("reconstruction is '", named.reconstruction(),
                   "', but must be amplitudes or projection");
  }
  if (request.has_rank() && (request.rank() < 1 || request.rank() > 10'000)) {
    return Invalid("rank is ", request.rank(), ", but must be from 1 to ", kMaxRank);
  }
  if (request.has_tolerance() && !(request.tolerance() > 0 && request.tolerance() < 1)) {
    return Invalid("tolerance is ", Shortest(request.tolerance()),
                   ", but must lie between 0 and 1");
  }
  if (request.has_snapshots() && (request.snapshots() < 3 || request.snapshots() > 256)) {
    return Invalid("snapshots is ", request.snapshots(), ", but must be from 3 to 256");
  }
  DmdOptions options{.method = methods.at(named.method()),
                     .project = named.reconstruction() == "projection",
                     .max_rank = kMaxRank,
                     .curve = request.curve()};
  // Flows towards different orders share no few modes to a thousandth.
  if (named.flows_size() > 1) options.tolerance = 0.02;
  if (request.has_rank()) options.rank = request.rank();
  if (request.has_tolerance()) options.tolerance = request.tolerance();
  return options;
}

void Set(pb::Complex& message, std::complex<double> z) {
  message.set_real(z.real());
  message.set_imag(z.imag());
}

// Fastest growing first. Each mode is turned to be as real as it can be.
Modes Arranged(const Modes& modes) {
  std::vector<Eigen::Index> order(modes.rank());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](Eigen::Index j) {
    return std::pair(std::abs(modes.eigenvalues[j]), modes.eigenvalues[j].imag());
  };
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return key(a) > key(b); });
  Modes arranged{modes.eigenvalues(order), modes.vectors(Eigen::indexing::all, order)};
  for (auto vector : arranged.vectors.colwise()) {
    vector *= std::polar(1.0, -std::arg(vector.array().square().sum()) / 2);
  }
  return arranged;
}

// What diverges in the flow's own vertex, even if a finer flow disagrees. Empty if nothing does.
std::string OwnOrder(const pb::Flow& flow) {
  if (!flow.diverged()) return "";
  if (flow.leading() != kUnresolved) return flow.leading();
  return (HasRisen(flow) ? *flow.findings().rbegin() : flow.findings(0)).leading();
}

// Its steps throw StatusError.
class DmdRun {
 public:
  DmdRun(const FlowSource& source, const pb::DecomposeRequest& request)
      : source_(source),
        request_(request),
        flows_(OrThrow(source.Await({request.ids().begin(), request.ids().end()}))),
        count_(request.has_snapshots() ? request.snapshots() : 32) {
    if (flows_.size() > kMaxDmdFlows) {
      Refuse("there are ", flows_.size(), " flows, but at most ", kMaxDmdFlows);
    }
    const bool single = flows_.size() == 1;
    if (single) target_ = flows_.front();
    if (request.has_apply()) {
      target_ = OrThrow(source.engine.queue().Await(request.apply(), source.keep_going));
    }
    space_ = OrThrow(source.CommonSpace(flows_));
    if (target_) OrThrow(source.CommonSpace({flows_.front(), *target_}));

    for (const pb::Flow& flow : flows_) result_.add_flows(flow.id());
    for (const std::string& id : request.ids()) {
      const uint32_t lost = OrThrow(source.engine.Get(id)).sweep().counts().removed();
      if (lost > 0)
        result_.add_notes(absl::StrCat("Sweep ", id, " has lost ", lost, " of its flows."));
    }
    result_.set_method(!request.method().empty() ? request.method()
                       : single                  ? "optimized"
                                                 : "exact");
    result_.set_reconstruction(!request.reconstruction().empty() ? request.reconstruction()
                               : single && !request.has_apply()  ? "amplitudes"
                                                                 : "projection");
    options_ = OrThrow(ReadDmdOptions(request, result_));
    options_.noise = space_->StorageNoise();
    options_.keep_going = source.keep_going;
    for (const pb::Flow& flow : flows_) {
      result_.set_step(
          std::max(result_.step(), (flow.final_time() - flow.start_time()) / (count_ - 1)));
    }
    if (!request.has_sampling()) return;
    if (!target_) Refuse("name the flow to reconstruct with --apply");
    sampled_ = OrThrow(SampleTimes(request.sampling(), TimeRangeOf(*target_),
                                   /*may_extrapolate=*/!options_.project));
  }

  std::shared_ptr<void> Reserve() const {
    return OrThrow(source_.Reserve("a DMD", Memory(SharedComponents()), flows_));
  }

  void Fit() {
    if (flows_.size() == 1) {
      subspace_.emplace(Snapshots(flows_.front()));
      coordinates_ = {subspace_->own()};
    } else {
      OrThrow(source_.Restore(flows_));
      StreamingComponents components(static_cast<Eigen::Index>(space_->Size()), SharedComponents());
      for (const pb::Flow& flow : flows_) components.Add(Snapshots(flow), options_.noise);
      subspace_.emplace(std::move(components).Finish());
      for (const pb::Flow& flow : flows_) {
        coordinates_.push_back(subspace_->Project(Snapshots(flow)));
      }
    }
    Decomposition fit = OrThrow(Decompose(coordinates_, options_));
    // Another flow may need the modes that these do not.
    if (!request_.has_apply()) DropEmptyModes(coordinates_, options_.project, fit);
    modes_ = Arranged(fit.modes);
    result_.set_rank(static_cast<int>(modes_.rank()));
    result_.set_numerical_rank(fit.numerical_rank);
    result_.set_basis_error(fit.error);
    result_.set_relative_error(fit.error);
    if (!fit.note.empty()) result_.add_notes(fit.note);
    for (const RankError& entry : fit.curve) {
      pb::Dmd::RankError& message = *result_.add_curve();
      message.set_rank(entry.rank);
      message.set_relative_error(entry.error);
      message.set_best_possible(entry.best_possible);
    }
    DescribeModes();
    if (target_) FitTarget();
  }

  void Send(const ArraySender& sender) {
    std::vector<double> beyond;
    beyond.reserve(sampled_.size());
    for (double time : sampled_) beyond.push_back(time > target_->final_time() ? 1 : 0);
    result_.set_extrapolated(std::count(beyond.begin(), beyond.end(), 1) > 0);
    if (result_.extrapolated()) {
      result_.add_notes("Vertices beyond the last snapshot are extrapolation.");
    }
    pb::DataPart header;
    *header.mutable_dmd() = result_;
    OrThrow(sender.Part(header));
    if (!sampled_.empty()) {
      OrThrow(sender.Times(sampled_, TimeRangeOf(*target_)));
      OrThrow(sender.Vector("extrapolated", beyond));
      SendVertices(sender, space_->Form().name, Reconstruction());
    }
    if (!request_.send_modes()) return;
    SendVertices(sender, "modes_real", modes_.vectors.real() * std::sqrt(space_->Size()));
    SendVertices(sender, "modes_imag", modes_.vectors.imag() * std::sqrt(space_->Size()));
  }

 private:
  size_t Memory(Eigen::Index components) const {
    const size_t vectors =
        2 * count_ + 8 + (flows_.size() > 1 ? StreamingComponents::PeakVectors(components) : 0);
    return vectors * space_->Size() * sizeof(float) +
           flows_.size() * count_ * components * sizeof(double);
  }

  // For several flows. There are fewer where the usual number would not fit half the budget.
  Eigen::Index SharedComponents() const {
    Eigen::Index count = 96;
    while (count > 24 && Memory(count) > source_.engine.scheduler().memory_budget() / 2) --count;
    return count;
  }

  // At the common step, counted back from the stop, where the most happens.
  Eigen::MatrixXf Snapshots(const pb::Flow& flow) const {
    const int steps =
        static_cast<int>((flow.final_time() - flow.start_time()) / result_.step() + 1e-6);
    if (steps == 0) {
      Refuse("snapshots is ", count_, ", which leaves the short flow ", flow.id(), " only one");
    }
    return OrThrow(source_.Snapshots(
        flow, EvenTimes(flow.final_time() - steps * result_.step(), flow.final_time(), steps + 1)));
  }

  Eigen::VectorXd StepsOf(const std::vector<double>& times) const {
    const auto values = Eigen::VectorXd::Map(times.data(), std::ssize(times));
    return (values.array() - target_->start_time()) / result_.step();
  }

  void DescribeModes() {
    std::vector<std::string> orders;
    orders.reserve(flows_.size());
    for (const pb::Flow& flow : flows_) orders.push_back(OwnOrder(flow));
    const std::vector<std::string> channels = ModeChannels(modes_, coordinates_, orders);
    // Which entries form a channel hardly depends on the band, so the first flow's space serves.
    const auto strengths = ModeStrengths(*space_, *subspace_, modes_);
    const Eigen::VectorXd weights =
        target_ ? Eigen::VectorXd() : ModeWeights(modes_, coordinates_, options_.project);
    for (Eigen::Index j = 0; j < modes_.rank(); ++j) {
      Set(*result_.add_eigenvalues(), modes_.eigenvalues[j]);
      Set(*result_.add_rates(), RatePerStep(modes_.eigenvalues[j]) / result_.step());
      pb::Dmd::Mode& mode = *result_.add_modes();
      mode.set_channel(flows_.front().imported() ? "unknown" : channels[j]);
      mode.mutable_strengths()->insert(strengths[j].begin(), strengths[j].end());
      if (!target_) mode.set_weight(weights[j]);
    }
  }

  void FitTarget() {
    const std::vector<double> times =
        EvenTimes(target_->start_time(), target_->final_time(), count_);
    const Coordinates flow = request_.has_apply()
                                 ? subspace_->Project(OrThrow(source_.Snapshots(*target_, times)))
                                 : coordinates_.front();
    if (flow.SquaredNorm() == 0) Refuse("the flow to reconstruct is zero");
    const Eigen::VectorXd steps = StepsOf(times);
    span_ = steps.maxCoeff();
    peak_amplitudes_ = modes_.PeakAmplitudes(flow.inside, steps);
    const Eigen::MatrixXcd terms =
        peak_amplitudes_.asDiagonal() * Evolution(modes_.eigenvalues, steps, span_);
    for (int j = 0; j < modes_.rank(); ++j) {
      Set(*result_.add_amplitudes(), terms(j, 0) / std::sqrt(space_->Size()));
      result_.mutable_modes(j)->set_weight(terms.row(j).norm() / std::sqrt(flow.SquaredNorm()));
    }
    const Eigen::VectorXd evolved = SquaredErrors(modes_, flow, steps, /*project=*/false);
    const Eigen::VectorXd projected = SquaredErrors(modes_, flow, steps, /*project=*/true);
    const Eigen::VectorXd& used = options_.project ? projected : evolved;
    const Eigen::Index last = count_ - 1;
    result_.set_reconstructed(target_->id());
    result_.set_start_time(target_->start_time());
    result_.set_amplitudes_error(std::sqrt(evolved.sum() / flow.SquaredNorm()));
    result_.set_projection_error(std::sqrt(projected.sum() / flow.SquaredNorm()));
    result_.set_relative_error(std::sqrt(used.sum() / flow.SquaredNorm()));
    const double last_norm = flow.inside.col(last).squaredNorm() + flow.outside[last];
    if (last_norm > 0) result_.set_last_snapshot_error(std::sqrt(used[last] / last_norm));
  }

  // The coordinates at the sampled times.
  Eigen::MatrixXd Reconstruction() const {
    if (!options_.project) return modes_.Evolve(peak_amplitudes_, StepsOf(sampled_), span_);
    FlowReader reader = OrThrow(source_.Open(*target_));
    Eigen::VectorXf vertex(space_->Size());
    Eigen::MatrixXd snapshots(subspace_->size(), sampled_.size());
    for (Eigen::Index i = 0; i < snapshots.cols(); ++i) {
      OrThrow(reader.VertexAt(sampled_[i], {vertex.data(), space_->Size()}));
      snapshots.col(i) = subspace_->Project(vertex).inside;
    }
    return modes_.Project(snapshots);
  }

  void SendVertices(const ArraySender& sender, const std::string& name,
                    const Eigen::MatrixXd& coordinates) const {
    OrThrow(sender.Vertices(
        name, *space_, static_cast<int>(coordinates.cols()),
        [&](int index, absl::Span<float> vertex) {
          subspace_->Expand(coordinates.col(index),
                            Eigen::MatrixXf::Map(vertex.data(), std::ssize(vertex), 1));
          return std::isfinite(MaxAbs(vertex))
                     ? source_.keep_going()
                     : Invalid("scale is so far beyond the last snapshot that the modes overflow");
        }));
  }

  const FlowSource& source_;
  const pb::DecomposeRequest& request_;
  std::vector<pb::Flow> flows_;
  int count_;  // of snapshots
  std::optional<pb::Flow> target_;
  StateSpacePtr space_;
  DmdOptions options_;
  std::vector<double> sampled_;

  std::optional<Subspace> subspace_;
  std::vector<Coordinates> coordinates_;
  Modes modes_;
  Eigen::VectorXcd peak_amplitudes_;  // of the target, over its `span_` steps
  double span_ = 0;
  pb::Dmd result_;
};

}  // namespace

absl::Status DecomposeFlows(const FlowSource& source, const pb::DecomposeRequest& request,
                            const ArraySender& sender) {
  return Guarded([&] {
    DmdRun run(source, request);
    const auto memory = run.Reserve();
    run.Fit();
    run.Send(sender);
    return absl::OkStatus();
  });
}

}  // namespace frg
