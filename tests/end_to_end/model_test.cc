#include <H5Cpp.h>

#include "tests/end_to_end/fixture.h"

namespace frg {
namespace {

class Models : public EndToEnd {
 protected:
  void SetUp() override {
    Start();
    Succeed("sweep --name s --tprime -0.26:0:14 --u 3.5 --nk 16");
  }

  pb::Model Train(const std::string& options) const {
    return Json<pb::Model>("train s --checks 8 " + options);
  }
  pb::Prediction Predict(const std::string& words) const {
    return Json<pb::Prediction>("predict " + words);
  }
  bool Reaches(const std::string& model, int step) const {
    return Eventually([&] { return Connect().Get(model).model().step() >= step; });
  }
};

TEST_F(Models, APointWithoutAnAnswerCostsNoOtherRow) {
  Train("--name m --steps 20");
  Stop();
  Start({"--memory", "200MB"});
  for (const auto& [words, cause] : std::map<std::string, std::string>{
           {"--tprime -0.1 --u 16,3.5", "outside the method"},  // the solver's only point
           {"--tprime -0.1 --u 16,3", "outside the method"},
           {"--tprime -0.1 --u 19,3.5", "must exceed the bare interaction"},
           {"--tprime -0.1 --nk 256,24", "memory"},
           {"--tprime -0.3,-0.1 --surrogate-only", "outside the model's range"},
           {"--tprime 0,-0.26 --scale 0.08 -o v.h5 --surrogate-only", "this flow runs from"},
           {"--tprime -0.1 --u 6,3 --scale 0.3 -o v.h5", "this flow runs from"}}) {
    SCOPED_TRACE(words);
    const std::string predict = "predict m --confidence 0 --scale-tolerance 9 " + words;
    const Exit text = Run(predict);
    ExpectError(text, 1, "no answer at 1 of 2 points");
    EXPECT_THAT(text.out, HasSubstr(cause));
    const std::string csv = Run(predict + " --csv").out;
    EXPECT_THAT(csv, HasSubstr(cause));
    const auto rows = ParseCsv(csv);
    ASSERT_EQ(rows.size(), 2);
    EXPECT_NE(rows[0].at("error"), "");
    EXPECT_EQ(rows[0].at("final_scale"), "");
    EXPECT_NE(rows[0].at("tprime"), "");
    EXPECT_EQ(rows[1].at("error"), "");
    EXPECT_GT(std::stod(rows[1].at("final_scale")), 0);
    pb::Predictions json;
    ASSERT_TRUE(FromJson(Run(predict + " --json").out, json));
    EXPECT_THAT(json.predictions(0).error(), HasSubstr(cause));
    EXPECT_TRUE(json.predictions(1).diverged());
  }
  ExpectError(Run("predict m --tprime -0.1,0 --nk 17"), 2, "--nk is 17");
  ExpectError(Run("predict m --tprime -0.1,0 --snapshots 0 -o v.h5"), 2, "--snapshots is 0");
  ExpectError(Run("predict m --tprime -0.1 --u 16,17 -o none.npy"), 1, "at 2 of 2 points");
  EXPECT_FALSE(std::filesystem::exists(files / "none.npy"));
}

TEST_F(Models, PredictsInPhysicalUnitsAndKnowsWhenToAskTheSolver) {
  const pb::Model model = Train("--name m --steps 500");
  EXPECT_LT(model.losses().rbegin()->loss(), model.losses(0).loss() / 10);
  EXPECT_EQ(model.report().scores_size(), 4);
  const pb::Flow truth = Flow("submit --tprime -0.07 --u 3.5 --nk 16");
  const pb::Prediction near = Predict("m --tprime -0.07 --mu -0.28");
  EXPECT_EQ(near.source(), "surrogate");
  EXPECT_EQ(near.parameters().u(), 3.5);
  EXPECT_EQ(near.leading(), "af");
  EXPECT_NEAR(near.final_scale() / truth.final_scale(), 1, 0.01);
  EXPECT_GT(near.confidence(), 0.99);
  EXPECT_LT(near.critical_scale_low(), truth.final_scale());
  EXPECT_GT(near.critical_scale_high(), truth.final_scale());
  EXPECT_EQ(near.instability().channel(), "spin");
  for (const char* demand : {"--confidence 1", "--scale-tolerance 1e-6"}) {
    EXPECT_EQ(Predict(absl::StrCat("m --tprime -0.07 ", demand)).source(), "solver") << demand;
  }
  ExpectError(Run("predict m --tprime -0.07 --confidence 99"), 2, "--confidence is 99");
  EXPECT_NEAR(near.susceptibility().at("af") / truth.susceptibility().at("af"), 1, 0.03);
  for (const char* where : {" --snapshots 32", " --scale 1"}) {
    EXPECT_LT(RelativeError(Array(absl::StrCat("predict m --tprime -0.07", where)).values,
                            Array(absl::StrCat("export ", truth.id(), where)).values),
              0.01);
  }

  for (const char* words : {"--tprime -0.3", "--tprime -0.1 --u 3", "--tprime -0.1 --dmu 0.01",
                            "--tprime -0.1 --regulator sharp", "--tprime -0.1 --nk 24"}) {
    EXPECT_EQ(Predict(absl::StrCat("m ", words)).source(), "solver") << words;
    ExpectError(Run(absl::StrCat("predict m --surrogate-only ", words)), 2, "the model");
  }
  EXPECT_EQ(Predict("m --tprime -0.07 --tolerance 1e-9").final_scale(), truth.final_scale());
  EXPECT_EQ(Predict("m --tprime -0.07 --tolerance 1e-9 --surrogate-only").source(), "surrogate");
  const auto grid = Json<pb::Predictions>("predict m --tprime -0.1:0.002:1021 --tolerance 1");
  ASSERT_EQ(grid.predictions_size(), 1021);
  EXPECT_EQ(grid.predictions(1000).source(), "surrogate");
  EXPECT_EQ(grid.predictions(1001).source(), "solver");
  EXPECT_EQ(Array("predict m --tprime -0.1,0.1").shape, "(2, 16, 16, 16)");

  const auto analysis = Json<pb::Analysis>("analyse m --points 5");
  EXPECT_NEAR(analysis.stop_correlation(2).values(2), 1, 1e-6);
  EXPECT_GT(analysis.stop_correlation(4).values(3), analysis.stop_correlation(4).values(0));
  EXPECT_EQ(analysis.activations(0).values_size(), 64);
}

TEST_F(Models, HaveVersionsAndTravelAsPlainArrays) {
  Succeed("sweep --name model-1-checks --tprime 0 --nk 16");  // a user's, which must stay
  const pb::Model first = Train("--name m --steps 150 --latent-size 8");
  const std::string point = " --tprime -0.07 --surrogate-only";
  const std::vector<float> vertex = Array("predict m" + point).values;
  ExpectError(Run("train s --name m --learning-rate 1e4 --checks 4"), 1, "the optimiser diverged");
  EXPECT_EQ(Array("predict m" + point).values, vertex);

  const pb::Model further = Train("--name m --steps 50 --start-from m");
  EXPECT_EQ(further.version(), 3);
  EXPECT_EQ(further.latent_size(), 8);
  EXPECT_LT(further.losses(0).loss(), first.losses(0).loss() / 3);
  EXPECT_NE(Array("predict m" + point).values, vertex);
  ExpectError(Run("train s --name m --start-from m --latent-size 9"), 2,
              "--start-from is a model with");

  Succeed("export m@1 -o m.h5");
  Succeed("rm m");
  ExpectError(Run("predict m --tprime 0"), 2, "no trained model");
  EXPECT_EQ(Json<pb::ListSweepsResponse>("list --sweeps").sweeps_size(), 2);
  Succeed("import m.h5 --name copy");
  EXPECT_EQ(Array("predict copy" + point).values, vertex);
  EXPECT_EQ(Json<pb::ListModelsResponse>("list --models").models_size(), 1);

  const int newer = 2;
  H5::H5File(files / "m.h5", H5F_ACC_RDWR)
      .openAttribute("format_version")
      .write(H5::PredType::NATIVE_INT, &newer);
  ExpectError(Run("import m.h5 --name future"), 2, "from a newer release");
}

TEST_F(Models, TrainingResumesAfterAKillAndCanBeCancelled) {
  Train("--name m --steps 100000 --detach");
  // Checkpoints are seconds apart, and each adds to the time spent.
  ASSERT_TRUE(Eventually([&] { return Connect().Get("m").model().train_seconds() > 2; }));
  Stop(SIGKILL);
  Start();
  const int step = Json<pb::Model>("show m").step();
  EXPECT_GT(step, 0);
  EXPECT_TRUE(Reaches("m", 1));
  Train("--name next --steps 5 --detach");
  EXPECT_EQ(Json<pb::Model>("cancel m").state(), pb::CANCELLED);
  EXPECT_EQ(Json<pb::Model>("watch next").state(), pb::SUCCEEDED);
}

TEST_F(Models, WhatAPendingTrainingNeedsStays) {
  Train("--name start --steps 5");
  Train("--name m --steps 1000000 --start-from start --detach");
  for (const char* needed : {"rm s", "rm start"}) {
    ExpectError(Run(needed), 2, "the training of m@1 needs it");
  }
  Succeed("cancel m");
  Train("--name start --steps 1000000 --start-from start --detach");
  Succeed("rm start");
  Succeed("rm s");
}

TEST_F(Models, ATargetErrorAddsFlowsWithinItsBudget) {
  const pb::Model missed = Train("--name m --steps 60 --target-error 1e-6 --budget 10");
  EXPECT_FALSE(missed.target_met());
  EXPECT_EQ(missed.rounds(), 2);
  EXPECT_EQ(missed.training_flows(), 24);
  const pb::Model met = Train("--name m --steps 60 --target-error 0.5");
  EXPECT_TRUE(met.target_met());
  EXPECT_EQ(met.training_flows(), 14);
}

TEST_F(Models, ThePapersNetworkLearns) {
  const pb::Model model = Train("--name p --architecture paper --steps 300");
  EXPECT_LT(model.losses().rbegin()->loss(), model.losses(0).loss() / 5);
  EXPECT_LT(model.report().scores(0).trajectory().median(), 0.1);
  EXPECT_EQ(Array("predict p --tprime -0.1 --surrogate-only").shape, "(16, 16, 16)");
}

TEST_F(Models, LearnFromImportsAndFromFlowsThatNeverDiverge) {
  Succeed("export s -o s.h5 --layout neuralfrg --snapshots 100");
  Succeed("import s.h5 --name theirs");
  EXPECT_EQ(Json<pb::Model>("train theirs --name i --steps 300").training_flows(), 10);
  const double scale = Flow("submit --tprime -0.07 --u 3.5 --nk 16").final_scale();
  EXPECT_NEAR(Predict("i --tprime -0.07").final_scale() / scale, 1, 0.1);
  EXPECT_TRUE(Predict("i --tprime -0.26").diverged());
  EXPECT_THAT(Predict("i --tprime -0.2 --tolerance 1e-9").reason(), HasSubstr("tolerance"));
  ExpectError(Run("predict i --tprime 0.1"), 2, "outside the model's range");
  ExpectError(Run("predict i --tprime -0.1 --u 2"), 2, "not an input");

  Succeed("import s.h5 --name renamed --inputs g");
  Succeed("train renamed --name g --steps 300");
  EXPECT_EQ(Predict("g --set g=-0.07").final_scale(), Predict("i --tprime -0.07").final_scale());
  Succeed("plot vertex --set g=-0.07 g");
  ExpectError(Run("predict g --set g"), 2, "--set is 'g', but must be NAME=VALUE");
  ExpectError(Run("predict g --set g=-0.1 --set g=-0.2"), 2, "g is given twice");
  Succeed("predict g --set g=-0.26000002");  // the range's end, to the rounding of float32
  ExpectError(Run("predict g --set g=-0.260001"), 2, "outside the model's range");

  Succeed("sweep --name weak --tprime 0 --u 0:3:13 --nk 16 --scale-min 0.05 --keep summary");
  EXPECT_EQ(Json<pb::Model>("train weak --name w --steps 300 --checks 4").inputs(0).low(), 0.25);
  const pb::Prediction weak = Predict("w --u 0.8 --surrogate-only");
  EXPECT_EQ(weak.leading(), "none");
  EXPECT_EQ(weak.final_scale(), 0.05);
  EXPECT_TRUE(Predict("w --u 2.6 --surrogate-only").diverged());

  Succeed("train weak --name weak --steps 1 --checks 4");
  ExpectError(Run("rm weak"), 2, "a sweep and a model are both named");

  Succeed("sweep --name mixed --tprime -0.1:0:4 --nk 16,24");
  ExpectError(Run("train mixed --name x"), 2, "the same N_k");
  ExpectError(Run("train s --name x --steps 0"), 2, "--steps is 0");
}

}  // namespace
}  // namespace frg
