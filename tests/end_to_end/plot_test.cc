// plot and reproduce. The numbers in a picture are checked in its script.
#include <google/protobuf/struct.pb.h>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tests/end_to_end/fixture.h"

namespace frg {
namespace {

using testing::SizeIs;
using testing::StartsWith;

class Pictures : public EndToEnd {
 protected:
  using Rows = std::vector<std::vector<double>>;

  void SetUp() override { Start(); }

  // Draws a PNG and returns its script.
  std::string Script(const std::string& words) const {
    std::filesystem::remove(files / "p.png");
    Succeed("plot " + words + " -o p.png --script p.gp");
    EXPECT_THAT(Contents(files / "p.png"), StartsWith("\x89PNG")) << words;
    return Contents(files / "p.gp");
  }

  // The script's tables whose names start with `name`.
  static std::vector<Rows> Tables(const std::string& script, const std::string& name) {
    std::vector<Rows> tables;
    bool inside = false;
    for (const auto line : absl::StrSplit(script, '\n', absl::SkipEmpty())) {
      if (absl::EndsWith(line, "END")) {
        inside = absl::StartsWith(line, "$" + name);
        if (inside) tables.emplace_back();
      } else if (inside) {
        std::vector<double>& row = tables.back().emplace_back();
        for (const std::string& word : Words(std::string(line))) row.push_back(std::stod(word));
      }
    }
    return tables;
  }

  static size_t CountRows(const std::string& script, const std::string& name) {
    size_t count = 0;
    for (const Rows& rows : Tables(script, name)) count += rows.size();
    return count;
  }

  static void ExpectSlice(const Rows& cells, const Npy& vertex, int k3) {
    ASSERT_THAT(cells, SizeIs(16 * 16));
    for (const std::vector<double>& cell : cells) {
      ASSERT_NEAR(cell[2], vertex.values.at((cell[0] * 16 + cell[1]) * 16 + k3), 1e-5);
    }
  }
};

TEST_F(Pictures, ShowAFlowsOwnNumbers) {
  const pb::Flow flow = Flow("submit --tprime -0.25 --nk 16");
  const Rows patches = Tables(Script("fermi 1"), "patches").at(0);
  ASSERT_THAT(patches, SizeIs(16));
  EXPECT_NEAR(patches[5][0] * M_PI, flow.patches(5).x(), 1e-6);
  EXPECT_NEAR(patches[5][1] * M_PI, flow.patches(5).y(), 1e-6);

  const std::vector<double> stop = Tables(Script("flow 1 --orders af,sc_d"), "chi").at(1).back();
  EXPECT_NEAR(stop[0], flow.final_scale(), 1e-6);
  EXPECT_NEAR(stop[1] / flow.susceptibility().at("sc_d"), 1, 1e-8);

  const Rows gap = Tables(Script("gap 1"), "mode").at(0);
  EXPECT_GT(gap[0][1], 0.5);
  EXPECT_NEAR(gap[4][1], -gap[0][1], 1e-6);  // d-wave: a quarter turn flips the sign

  const std::vector<Rows> slices = Tables(Script("vertex 1 --k3 3 --dmd --rank 2"), "cells");
  ASSERT_THAT(slices, SizeIs(2));
  ExpectSlice(slices[0], Array("export 1"), 3);
  ExpectSlice(slices[1], Array("dmd 1 --rank 2"), 3);
  ExpectSlice(Tables(Script("vertex 1 --scale 0.5"), "cells").at(0), Array("export 1 --scale 0.5"),
              0);

  EXPECT_EQ(CountRows(Script("dmd-spectrum 1 --rank 5"), "eigenvalues"), 5);
  EXPECT_NEAR(Tables(Script("dmd-error 1"), "errors").at(0).at(2)[1],
              Json<pb::Dmd>("dmd 1 --curve").curve(2).relative_error(), 1e-6);
}

TEST_F(Pictures, ComeInEveryFormat) {
  Succeed("submit --tprime -0.1 --nk 16");
  Succeed("plot vertex 1 -o v.svg --script v.gp");
  EXPECT_THAT(Contents(files / "v.svg"), HasSubstr("<svg"));
  EXPECT_EQ(Process({"gnuplot", files / "v.gp"}).Wait().out, Contents(files / "v.svg"));
  const auto result = Json<google::protobuf::Struct>("plot vertex 1 -o v.pdf");
  EXPECT_EQ(result.fields().at("output").string_value(), "v.pdf");
  EXPECT_THAT(Contents(files / "v.pdf"), StartsWith("%PDF"));
  for (const std::string kind : {"fermi", "flow", "vertex", "gap"}) {
    EXPECT_THAT(Run("plot " + kind + " 1").out, HasSubstr("U = 3")) << kind;
  }
  EXPECT_THAT(Run("plot flow 1").out, HasSubstr("AF at T = 0.189 t"));
  EXPECT_THAT(Run("plot flow 1 --no-title").out,
              testing::AllOf(HasSubstr("T / t"), Not(HasSubstr("U = 3"))));
  EXPECT_THAT(Script("gap 1 --no-title"), testing::AllOf(HasSubstr("(a)"), HasSubstr("(b)")));
}

TEST_F(Pictures, MapGridsSamplesAndModels) {
  Succeed("sweep --name grid --nk 16 --scale-min 0.02 --tprime -0.3:0:4 --u 1,3,4");
  const std::string grid = Script("phase grid");
  EXPECT_EQ(CountRows(grid, "order"), 12);
  EXPECT_THAT(grid, testing::AllOf(HasSubstr("boxxyerror"), HasSubstr("no divergence")));
  EXPECT_EQ(CountRows(Script("phase grid --at u=3"), "branch"), 4);
  const std::string curves = Script("phase grid --curves u=3,4 --linear");
  EXPECT_EQ(CountRows(curves, "branch"), 8);
  EXPECT_THAT(curves, testing::AllOf(HasSubstr("\"U = 4\""), HasSubstr("van Hove filling"),
                                     Not(HasSubstr("logscale"))));
  EXPECT_THAT(Script("phase grid --x u"), HasSubstr("set xlabel \"U / t\""));
  EXPECT_EQ(CountRows(Script("channels grid --at u=4"), "eigenvalues"), 4);

  Succeed(
      "sweep --name box --nk 16 --scale-min 0.02 --tprime -0.2:0 --u 3:4 --dmu 0:0.1 --sample 7");
  ExpectError(Run("plot phase box"), 2, "tprime, u, dmu vary");
  const std::string box = Script("phase box --x tprime --y dmu");
  EXPECT_EQ(CountRows(box, "order"), 7);
  EXPECT_THAT(box, Not(HasSubstr("boxxyerror")));

  const auto model = Json<pb::Model>("train grid --name m --steps 200 --checks 4");
  EXPECT_EQ(CountRows(Script("loss m"), "loss"), model.losses_size());
  EXPECT_EQ(CountRows(Script("latent m --along u --points 6"), "cells"), 2 * 36);
  EXPECT_EQ(CountRows(Script("neurons m --points 6"), "cells"), 6 * model.width());
  ExpectSlice(Tables(Script("vertex 12 m"), "cells").at(1),
              Array("predict m --tprime 0 --u 4 --surrogate-only"), 0);
}

TEST_F(Pictures, ShowTheSpreadAsAnErrorBar) {
  const pb::Flow flow = Sweep("sweep --name s --tprime -0.1,0").flows(0);
  const std::vector<double> bar = Tables(Script("phase s"), "interval").at(0).at(0);
  EXPECT_GT(flow.spread(), 0);
  EXPECT_NEAR(bar[3], flow.critical_scale() * (1 + flow.spread()), 1e-8);
}

TEST_F(Pictures, ShowNothingOfAModelsGuesses) {
  Succeed("sweep --name grid --nk 16 --scale-min 0.02 --tprime -0.3:0:7 --u 2:4:5");
  Succeed("train grid --name m --steps 200 --checks 4");
  const auto answers =
      Json<pb::Predictions>("predict m --surrogate-only --tprime -0.3:0:9 --u 2:4:9");
  const auto unsure = std::ranges::count_if(answers.predictions(), &pb::Prediction::has_reason);
  ASSERT_GT(unsure, 0);
  ASSERT_LT(unsure, 81);

  const std::string map = Script("phase m --points 9");
  EXPECT_THAT(map, HasSubstr("model is unsure"));
  const Rows scales = Tables(map, "cells").at(0);
  for (int i = 0; const pb::Prediction& answer : answers.predictions()) {
    const auto covers = [&](const std::vector<double>& box) {
      return box[3] < answer.parameters().tprime() && answer.parameters().tprime() < box[4] &&
             box[5] < answer.parameters().u() && answer.parameters().u() < box[6];
    };
    int64_t boxes = 0;
    for (const Rows& rows : Tables(map, "order")) boxes += std::ranges::count_if(rows, covers);
    EXPECT_EQ(boxes, answer.has_reason() ? 0 : 1) << i;
    EXPECT_EQ(std::isnan(scales.at(i++)[2]), answer.has_reason() || !answer.diverged());
  }
  EXPECT_EQ(CountRows(Script("phase m --points 9 --curves u=2,2.25,2.5,2.75,3"), "branch") +
                CountRows(Script("phase m --points 9 --curves u=3.25,3.5,3.75,4"), "branch"),
            81 - unsure);
  EXPECT_THAT(Run("plot phase m").out, HasSubstr("model is unsure"));
}

TEST_F(Pictures, FillTheZoneWithEveryCopyOfAPeak) {
  Succeed("submit --system triangular --u 6 --mu 0.8 --mesh 6 --range 1 --scale-min 0.5");
  const Rows corners = Tables(Script("chi 1"), "areas").at(0);
  double area = 0;
  for (size_t first = 0, i = 1; i < corners.size(); ++i) {
    area += (corners[i - 1][0] * corners[i][1] - corners[i][0] * corners[i - 1][1]) / 2;
    if (corners[i] == corners[first]) first = ++i;  // each polygon ends where it began
  }
  EXPECT_NEAR(area, 8 * M_PI * M_PI / std::sqrt(3), 1e-5);

  // The mesh has two points K, and the zone has six corners.
  std::set<double> angles;
  std::vector<double> at_k;
  for (const std::vector<double>& corner : corners) {
    if (std::hypot(corner[0], corner[1]) < 4 * M_PI / 3 - 1e-6) continue;
    angles.insert(std::round(std::atan2(corner[1] + 1e-6, corner[0]) * 3 / M_PI));
    at_k.push_back(corner[2]);
  }
  ASSERT_THAT(angles, SizeIs(6));
  EXPECT_THAT(at_k, testing::Each(testing::DoubleNear(at_k[0], 1e-6)));
}

TEST_F(Pictures, ShowTheSusceptibilityOnTheWay) {
  Succeed("submit --system honeycomb --u 5 --mesh 6 --range 1");
  const auto peak = [&](const std::string& script) {
    return std::ranges::max(Tables(script, "chi").at(0), {}, [](auto& row) { return row[1]; })[1];
  };
  const std::string stop = Script("chi 1 --path");
  const std::string earlier = Script("chi 1 --path --scale 0.6");
  EXPECT_THAT(stop, HasSubstr("Γ′"));
  EXPECT_THAT(earlier, HasSubstr("towards AF at T = 0.6"));
  EXPECT_LT(peak(earlier), peak(stop) / 2);
  ExpectError(Run("plot chi 1 --scale 0.001"), 2, "scale");
}

TEST_F(Pictures, ShowTheOrderedState) {
  Succeed("submit --system triangular --u 2 --j 1.2 --mu 1.5 --mesh 12 --range 1");
  // The phase of d+id winds twice, and its size has no node.
  const std::vector<Rows> gap = Tables(Script("gap 1 --ordered"), "cells");
  EXPECT_GT(std::ranges::min(gap.at(0), {}, [](auto& row) { return row[2]; })[2], 0.36);
  Rows phases = gap.at(1);
  std::ranges::sort(phases, {}, [](auto& row) { return std::atan2(row[1], row[0]); });
  double winding = 0;
  for (size_t i = 0; i < phases.size(); ++i)
    winding += std::remainder(phases[(i + 1) % phases.size()][2] - phases[i][2], 2) / 2;
  EXPECT_NEAR(std::abs(winding), 2, 1e-6);
  for (const char* words : {"order 2", "bands 2", "dos 1", "edge 1 --diagonal", "amplitude 1"}) {
    EXPECT_THAT(Script(words), HasSubstr("chiral d-wave SC"));
    Succeed(absl::StrCat("plot ", words));
  }
  ExpectError(Run("plot dos 1 --temperature 1"), 2, "nothing orders");
}

TEST_F(Pictures, ShowContendersAndTheirPartners) {
  Succeed("sweep --name js --system triangular --u 2 --j 0.8,1.2 --mu 1.5 --mesh 12 --range 1");
  const Rows along = Tables(Script("flow 2 --orders sc_d,af"), "mode").at(0);
  EXPECT_NEAR(along.back()[1], 36, 0.01);
  EXPECT_NEAR(Tables(Script("channels js --orders af,sc_d"), "eigenvalues").at(0).at(0)[2], -36,
              0.01);
  EXPECT_NE(Tables(Script("gap 2"), "cells"), Tables(Script("gap 2 --partner 1"), "cells"));
  ExpectError(Run("plot gap 2 --partner 2"), 2, "from 0 to 1");
  ExpectError(Run("plot order 2 --contender fm"), 2, "no contender 'fm'");
  // The spins of 120-degree order have one length and three directions.
  const Rows spins = Tables(Script("order 2 --contender af"), "spins").at(0);
  for (const std::vector<double>& spin : spins) {
    const double cosine = (spin[2] * spins[0][2] + spin[3] * spins[0][3]) / 0.85 / 0.85;
    EXPECT_NEAR(cosine, cosine > 0 ? 1 : -0.5, 1e-3);
  }
}

TEST_F(Pictures, ShowTheParquetSolversOwnNumbers) {
  Succeed("submit --system square --u 2 --filling 1 --temperature 0.2 --mesh 16");
  // As in tests/data/parquet.csv. The antinode is damped most.
  EXPECT_NEAR(Tables(Script("chi 1 --frequency"), "values").at(0).at(0)[1], 0.8287, 0.004);
  const std::string sigma = Script("sigma 1 --frequency");
  EXPECT_NEAR(Tables(sigma, "values").at(0).at(0)[1], 0.1079, 0.0006);
  EXPECT_THAT(sigma, HasSubstr("k = (0, 0.5)"));
  for (const auto& [kind, panels] : {std::pair{"chi 1", 3}, {"sigma 1", 2}, {"fermi 1", 1}})
    EXPECT_THAT(Tables(Script(kind), "areas"), SizeIs(panels));
  EXPECT_THAT(Script("bands 1"), HasSubstr("filling 1"));
  for (const char* words : {"plot flow 1", "plot gap 1", "plot zone 1", "plot dos 1", "order 1"})
    ExpectError(Run(words), 2, "parquet solver");
}

TEST_F(Pictures, KeepTheLegsOfALadderApart) {
  std::ofstream(files / "ladder.toml") << R"(
    lattice = [[1]]
    orbitals = { a = [0], b = [0] }
    hopping = [{ between = ["a", "a"], cell = [1], value = -1 }, { between = ["b", "b"], cell = [1], value = -1 },
               { between = ["a", "b"], cell = [0], value = -1 }]
    interaction = [{ kind = "hubbard", value = 3 }])";
  Succeed("submit --system ladder.toml --mesh 24 --range 1");
  std::set<double> heights;
  const std::vector<Rows> sites = Tables(Script("order 1"), "sites");
  for (const std::vector<double>& site : sites.at(0)) heights.insert(site[1]);
  EXPECT_THAT(heights, SizeIs(2));
}

TEST_F(Pictures, LeaveAGapWhereAnObservableIsAbsent) {
  Succeed("sweep --name us --system square --u=-3,-2,0.1 --mu=-1,-1.5 --mesh 6 --range 0");
  EXPECT_EQ(CountRows(Script("phase us --observable transition_temperature"), "cells"), 4);
  EXPECT_EQ(CountRows(Script("phase us --observable transition_temperature --at mu=-1"), "branch"),
            2);
  ExpectError(Run("plot phase us --observable transition_temperature --at u=0.1"), 2,
              "none of these");
}

TEST_F(Pictures, ColourStatesBySpinOrOrbital) {
  // Rashba's spins lie in the plane, at right angles to (sin kx, sin ky).
  const Rows spins = Tables(Script("fermi --system rashba --mu -2 --colour spin_y"), "cells").at(0);
  ASSERT_GT(spins.size(), 100);
  for (const std::vector<double>& state : spins) {
    const double x = std::sin(state[0]);
    ASSERT_NEAR(std::abs(state[2]), std::abs(x) / std::hypot(x, std::sin(state[1])), 1e-5);
  }
  // Symmetry shares each level at Gamma evenly among kagome's sites, even the degenerate one.
  const Rows weights = Tables(Script("bands --system kagome --colour A,B"), "cells").at(0);
  for (const auto& state : weights) {
    EXPECT_TRUE(state[0] > 0 || std::abs(state[2] - 2.0 / 3) < 1e-6) << state[1];
  }
  // At the van Hove level's three points M, each site has a state to itself.
  std::set<double> largest;
  const Rows states =
      Tables(Script("fermi --system kagome --mu 0 --colour orbital"), "states").at(0);
  for (const auto& state : states) largest.insert(state[3]);
  EXPECT_THAT(largest, SizeIs(3));
  EXPECT_THAT(Run("plot bands --system kagome --colour orbital").out, HasSubstr("Bands"));
  ExpectError(Run("plot bands --system kagome --colour spin_z"), 2, "depends on spin");
  ExpectError(Run("plot bands --system kagome --colour D"), 2, "some of A,B,C");
}

TEST_F(Pictures, TakeLabelsThatCostNoFlowAndOutliveTheDaemon) {
  const auto define = [&](const std::string& labels) {
    files.Write("chain.toml", R"(
        lattice = [[1]]
        orbitals = { s = [0] }
        parameters = { t = 1, g = 2 }
        hopping = [{ neighbour = 1, value = "-t" }]
        interaction = [{ kind = "hubbard", value = "g" }]
        [labels]
        )" + labels);
    return Run("sweep --name s --system chain.toml --mesh 8 --range 1 --set g=2,2.5");
  };
  const std::string first = R"(g = { label = "U", unit = "eV" })";
  ASSERT_EQ(define(first).status, 0);
  EXPECT_THAT(Script("phase s"), HasSubstr("set xlabel \"U / eV\""));
  const uint32_t flows = Status().flows().total();
  ASSERT_EQ(define("g = { label = '`touch ran`_1' }\nenergy = { unit = 'E_0' }").status, 0);
  EXPECT_THAT(Run("plot phase s").out,
              testing::AllOf(HasSubstr("`touch ran`_1"), HasSubstr("/ E_0")));
  EXPECT_FALSE(std::filesystem::exists(files / "ran"));
  ASSERT_EQ(define(first).status, 0);
  ASSERT_EQ(define("").status, 0);
  EXPECT_EQ(Status().flows().total(), flows);

  Stop();
  Start();
  EXPECT_THAT(Script("zone 2"), HasSubstr("chain, U = 2.5 eV, μ = 0\""));
  ExpectError(define("u = { label = 'U' }"), 2, "chain.toml:8: a label is for 'u'");
  ExpectError(define("g = { unit = '" + std::string(61, 'e') + "' }"), 2, "at most 60 bytes");
}

TEST_F(Pictures, NameWhatVaries) {
  const std::string title = Run("plot fermi --system square --tprime -0.1 --set t=1.1 --set u=4 "
                                "--set v1=0.5 --set j=0 --set tsecond=0.05")
                                .out;
  for (const char* changed : {"t′ = −0.1", "t = 1.1", "U = 4", "V₁ = 0.5", "t″ = 0.05"}) {
    EXPECT_THAT(title, HasSubstr(changed));
  }
  EXPECT_THAT(title, Not(HasSubstr("J = ")));

  Succeed("sweep --name s --tprime -0.1 --nk 16 --vstop 15,18");
  EXPECT_THAT(Script("vertex 1"), Not(HasSubstr("vstop")));
  EXPECT_THAT(Script("vertex 1 2"),
              testing::AllOf(HasSubstr("vstop = 15"), HasSubstr("vstop = 18")));
}

TEST_F(Pictures, TellSimilarColoursApart) {
  // On its own, CDW is orange beside AF's vermilion.
  Succeed("sweep --name s --nk 16 --tprime -0.02 --u 3 --v1 0,1.2,1.5");
  const auto cdw_is_orange = [&](const std::string& words) {
    const std::string script = Script(words);
    EXPECT_THAT(script, HasSubstr("\"CDW\""));
    return absl::StrContains(script, "#E69F00");
  };
  EXPECT_FALSE(cdw_is_orange("phase s"));
  Succeed("sweep --name alone --nk 16 --tprime -0.02 --u 3 --v1 1.2,1.5");
  EXPECT_TRUE(cdw_is_orange("phase alone"));
}

TEST_F(Pictures, KeepTypedNamesAsText) {
  const std::string name = R"(a"b'`touch ran`@x_1^{2}\042<i>&#;)";
  ASSERT_EQ(Run({"sweep", "--name", name, "--nk", "16", "--tprime", "-0.1,0"}).status, 0);
  EXPECT_THAT(Run(Arguments{"plot", "dmd-error", name}).out, HasSubstr(name));
  const std::string file = "|touch ran `touch ran`'\".svg";
  ASSERT_EQ(Run({"plot", "dmd-error", name, "-o", file}).status, 0);
  EXPECT_THAT(Contents(files / file), HasSubstr(R"(a"b'`touch ran`@x_1^{2}\042&lt;i>&amp;#;)"));
  EXPECT_FALSE(std::filesystem::exists(files / "ran"));
}

TEST_F(Pictures, RefuseBadInputInOneLine) {
  Succeed("sweep --name s --nk 16 --tprime -0.1,0");
  for (const auto& [words, cause] : std::map<std::string, std::string>{
           {"plot pie 1", "pie not in"},
           {"plot fermi 1 -o p.jpg", "must end in .png, .svg or .pdf"},
           {"plot fermi 1 -o nowhere/p.png", "cannot write nowhere/p.png"},
           {"plot fermi 1 --script p.png", "must end in .gp"},
           {"plot fermi s", "is a sweep, but this picture needs a flow"},
           {"plot loss 1", "needs a model"},
           {"plot flow 1 --orders xy", "--orders names 'xy'"},
           {"plot chi 1", "needs channels on a mesh of wave vectors"},
           {"plot bands 1", "needs a system's bands"},
           {"plot phase s --observable chi", "the patch solver has none"},
           {"plot vertex 1 --k3 16", "--k3 is 16"},
           {"plot vertex 1 --limit 0", "--limit is 0"},
           {"plot vertex 1 --tprime 0", "no ID is a model"},
           {"plot phase 1", "needs a sweep or a model"},
           {"plot phase s --x u", "unlike 'u'"},
           {"plot phase s --curves tprime", "nothing else varies"},
           {"plot phase s --at u=9", "no finished flow at u=9"},
           {"plot phase s --at tprime=0", "no parameter varies"},
           {"reproduce -o paper --nk 17", "--nk is 17"},
           {"reproduce -o home/connection.json", "cannot make the folder"}}) {
    ExpectError(Run(words), 2, cause);
  }
  const std::string frgctl = FRG_BIN_DIR "/frgctl";
  ExpectError(Process({frgctl, "plot", "fermi", "1", "-o", files / "p.png"},
                      {"FRG_HOME=" + home(), "PATH=" + files.path().string()})
                  .Wait(),
              2, "need gnuplot");
  EXPECT_FALSE(std::filesystem::exists(files / "p.png"));
}

TEST_F(Pictures, ReproduceThePaperTwice) {
  const std::string command =
      "reproduce -o paper --name <b>& --nk 16 --points 8 --steps 200 --checks 4 --no-title";
  const auto result = Json<google::protobuf::Struct>(command);
  const std::string page = Contents(files / "paper/index.html");
  const auto& figures = result.fields().at("figures").list_value().values();
  EXPECT_EQ(figures.size(), 9);
  for (const auto& figure : figures) {
    const std::string png = Contents(files / figure.string_value());
    EXPECT_THAT(png, StartsWith("\x89PNG"));
    EXPECT_TRUE(absl::StrContains(page, absl::Base64Escape(png))) << figure.string_value();
  }
  EXPECT_TRUE(absl::StrContains(page, "sweep &lt;b&gt;&amp;"));
  EXPECT_FALSE(absl::StrContains(page, "<b>"));
  EXPECT_EQ(CountRows(Contents(files / "paper/phase-diagram.gp"), "published"),
            PublishedRows().size());
  EXPECT_THAT(Contents(files / "paper/fig2b.gp"), Not(HasSubstr("set title")));

  const uint32_t flows = Status().flows().total();
  Succeed(command);
  EXPECT_TRUE(Contents(files / "paper/index.html") == page);
  EXPECT_EQ(Status().flows().total(), flows);

  // The table holds this run's Tc, which differs from that of 48 patches.
  const double tc = Flow("submit --tprime -0.3 --nk 16").final_scale();
  EXPECT_TRUE(absl::StrContains(page, absl::StrFormat("<td>%.3g</td>", tc)));
}

}  // namespace
}  // namespace frg
