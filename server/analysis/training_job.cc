#include "server/analysis/training_job.h"

#include <chrono>

#include "common/numbers.h"
#include "server/analysis/model_domain.h"
#include "server/analysis/training_flows.h"
#include "server/analysis/training_plan.h"
#include "server/jobs/crash_log.h"
#include "server/outcomes/scores.h"
#include "server/surrogate/report.h"
#include "server/surrogate/training.h"

namespace frg {
namespace {

using Clock = std::chrono::steady_clock;

// Its steps throw StatusError.
class TrainingJob {
 public:
  TrainingJob(const FlowSource& source, ModelStore& store, ModelRecord& record,
              const std::function<void(const pb::Model&)>& show)
      : source_(source), store_(store), id_(record.id), model_(record.model), show_(show) {}

  void Run(std::shared_ptr<const Surrogate> surrogate) {
    if (model_.solver_version() > 0 && IsOutdated(model_)) StartOver();
    const int checkpoint_flows = model_.training_flows();
    TrainingFlows flows(
        source_, id_, model_, surrogate.get(),
        [this](const std::string& phase, int done, int total) { Show(phase, done, total); });
    if (!HasNetwork(model_)) {
      model_.set_training_flows(static_cast<int>(flows.OutcomesOfAll().size()));
      return Finish({}, flows);
    }
    const StateSpacePtr space = OrThrow(SpaceOf(model_, source_.finder()));
    OrThrow(source_.Restore(flows.training()));
    // A checkpoint belongs to the principal components of exactly its flows.
    Arrays checkpoint;
    if (checkpoint_flows == std::ssize(flows.training()))
      checkpoint = OrThrow(store_.ReadArrays(id_));

    while (true) {
      const int more = TrainOnce(flows, space, std::exchange(checkpoint, {}), surrogate);
      if (more == 0) return;
      flows.AddRound(*surrogate, more);
    }
  }

 private:
  const pb::TrainRequest& request() const { return model_.request(); }

  // Trains `surrogate` further. Gives the number of flows to add, or else stores the model. It
  // holds memory that new flows might need, so it waits for none.
  int TrainOnce(const TrainingFlows& flows, const StateSpacePtr& space, Arrays checkpoint,
                std::shared_ptr<const Surrogate>& surrogate) {
    if (checkpoint.empty()) StartRound(flows.training().size());
    const TrainingSize size(model_, flows.training().size(), space->Size(),
                            source_.engine.scheduler().memory_budget());
    const auto memory = OrThrow(source_.Reserve("a training", size.bytes, flows.training()));
    const RunningMark mark(-id_);
    Show("finding principal components");
    const ReducedExamples examples(Examples(flows.training()), model_.start_time(),
                                   size.components);
    Training training(model_, space, examples, surrogate.get());
    if (!checkpoint.empty()) training.Resume(std::move(checkpoint));
    Optimise(training);

    Show("checking");
    std::vector<double> errors;
    std::tie(surrogate, errors) = training.Finish(Examples(flows.calibration()));
    const int more = FlowsToAdd(flows, errors);
    if (more > 0) return more;
    const Outcomes blind(model_, Outcomes::Tabulate(flows.outcomes_but_unseen(), {}, model_));
    *model_.mutable_report() = MakeReport(*surrogate, blind, examples, Examples(flows.unseen()));
    Finish(surrogate->Save(), flows);
    return 0;
  }

  // The model's own step belongs to its checkpoint.
  void Show(const std::string& phase, int done = 0, int total = 0) const {
    pb::Model shown = model_;
    shown.set_state(pb::RUNNING);
    shown.set_phase(phase);
    if (total > 0) {
      shown.set_step(done);
      shown.set_steps(total);
    }
    show_(shown);
  }

  void Save(const Arrays& arrays) {
    const Clock::time_point now = Clock::now();
    model_.set_train_seconds(
        model_.train_seconds() +
        std::chrono::duration<double>(now - std::exchange(saved_, now)).count());
    OrThrow(store_.Update(id_, model_, arrays));
  }

  // For a training that was under way when the solver changed.
  void StartOver() {
    Sweeps& sweeps = source_.engine.sweeps();
    for (const pb::Sweep& own : OrThrow(sweeps.StartingWith(SweepPrefix(id_)))) {
      OrThrow(sweeps.Remove(own.name()));
    }
    model_.set_rounds(0);
    model_.set_training_flows(0);
  }

  void StartRound(size_t flows) {
    model_.set_training_flows(static_cast<int>(flows));
    model_.set_steps(request().has_steps() ? request().steps()
                                           : DefaultSteps(model_.architecture(), flows));
    model_.set_step(0);
    model_.clear_losses();
  }

  std::vector<Example> Examples(const std::vector<pb::Flow>& flows) const {
    const ModelDomain domain(model_, source_.finder());
    std::vector<Example> examples;
    for (const pb::Flow& flow : flows) {
      const Point point = OrThrow(domain.Locate(flow)).point;
      const Outcome outcome = Outcome::Of(flow, point);
      Ending ending{flow.final_time(), outcome.diverged || flow.diverged(),
                    Eigen::VectorXd(model_.orders_size()), Eigen::VectorXd(model_.orders_size()),
                    outcome.leading};
      for (int i = 0; i < model_.orders_size(); ++i) {
        ending.growth[i] = flow.growth().at(model_.orders(i));
        ending.susceptibility[i] = flow.susceptibility().at(model_.orders(i));
      }
      const auto snapshots = [this, flow](const std::vector<double>& times) {
        Eigen::MatrixXf columns = OrThrow(source_.Snapshots(flow, times));
        if (times.size() == kSnapshots && columns.isZero(0)) {
          Refuse("flow ", flow.id(), " is zero throughout, so it has no ",
                 "relative error; remove it from the sweep");
        }
        return columns;
      };
      examples.push_back({point, std::move(ending), snapshots});
    }
    return examples;
  }

  void Optimise(Training& training) {
    model_.set_state(pb::RUNNING);
    model_.set_phase("training");
    show_(model_);
    Save(training.Checkpoint());
    const int stretch = (model_.steps() + 199) / 200;
    for (double sum = 0, count = 0; model_.step() < model_.steps();) {
      OrThrow(source_.keep_going());
      sum += training.Step(model_.step() + 1);
      ++count;
      model_.set_step(model_.step() + 1);
      const bool last = model_.step() == model_.steps();
      if (model_.step() % stretch == 0 || last) {
        pb::Model::Loss& loss = *model_.add_losses();
        loss.set_step(model_.step());
        loss.set_loss(std::exchange(sum, 0) / std::exchange(count, 0));
        show_(model_);
      }
      if (last || Clock::now() - saved_ > std::chrono::seconds(3)) Save(training.Checkpoint());
    }
  }

  // For target_error, given the calibration flows' errors.
  int FlowsToAdd(const TrainingFlows& flows, const std::vector<double>& errors) {
    if (!request().has_target_error()) return 0;
    model_.set_target_met(Quantile(errors, 0.9) <= request().target_error());
    const int count = static_cast<int>(flows.training().size());
    const int budget = request().has_budget() ? request().budget() : flows.from_sweep();
    const int left = std::min(kMaxTrainingFlows - count, budget - flows.added());
    return model_.target_met() ? 0 : std::clamp(left, 0, std::max(8, count / 3));
  }

  // Stores the model, with the network's `arrays` and the outcomes.
  void Finish(Arrays arrays, const TrainingFlows& flows) {
    pb::Model::Report& report = *model_.mutable_report();
    // The report's flows have done their part, and are too dear to leave out of the answers.
    const std::vector<Outcome> all = flows.OutcomesOfAll();
    const std::vector<Outcomes::Pair> pairs = flows.Pairs();
    const Outcomes outcomes(model_, Outcomes::Tabulate(all, pairs, model_));
    std::vector<Outcome> fine;
    fine.reserve(pairs.size());
    for (const Outcomes::Pair& pair : pairs) fine.push_back(pair.fine);
    *report.mutable_answers() = ScoreAnswers(outcomes, pairs.empty() ? all : fine);
    report.set_answered_share(AnsweredShare(outcomes, flows.RandomPoints(4000, /*round=*/-1)));
    if (!pairs.empty()) {
      *report.mutable_refinement() = ScoreRefinement(outcomes, pairs);
      SetResolution(flows.fine().front().parameters(), *model_.mutable_fixed());
      model_.set_checked(false);
    }

    arrays.insert(outcomes.arrays().begin(), outcomes.arrays().end());
    model_.set_state(pb::SUCCEEDED);
    model_.clear_phase();
    Save(arrays);
  }

  const FlowSource& source_;
  ModelStore& store_;
  int64_t id_;
  pb::Model& model_;
  const std::function<void(const pb::Model&)>& show_;
  Clock::time_point saved_ = Clock::now();
};

}  // namespace

absl::Status RunTraining(const FlowSource& source, ModelStore& store, ModelRecord& record,
                         std::shared_ptr<const Surrogate> start,
                         const std::function<void(const pb::Model&)>& show) {
  return Guarded([&] {
    TrainingJob(source, store, record, show).Run(std::move(start));
    return absl::OkStatus();
  });
}

}  // namespace frg
