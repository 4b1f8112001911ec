// Files that other programs make or hold, and signals while frgctl writes one.
#include <H5Cpp.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "tests/end_to_end/fixture.h"

namespace frg {
namespace {

class Files : public EndToEnd {
 protected:
  void SetUp() override { Start(); }

  // Runs frgctl as the last word of `wrapper`.
  Process Wrapped(const std::string& wrapper, const std::string& words) const {
    return Process(Words(wrapper + " " FRG_BIN_DIR "/frgctl " + words),
                   {"-C", files.path(), "FRG_HOME=" + home()});
  }

  // The points of a sweep from this table, as they were asked for.
  std::vector<std::string> PointsOf(const std::string& table) {
    files.Write("table.csv", table);
    const pb::Sweep sweep = Sweep(absl::StrCat("sweep --from table.csv --name t", ++tables_));
    std::vector<std::string> points;
    for (const pb::Flow& flow : sweep.flows()) {
      pb::Parameters point = flow.parameters();
      point.MergeFrom(flow.requested());
      points.push_back(ToJson(point));
    }
    return points;
  }

 private:
  int tables_ = 0;
};

TEST_F(Files, OurOwnTablesOfFlowsGiveTheirPointsAgain) {
  int sweeps = 0;
  for (const char* clean :
       {"tprime,nk\n-0.1,16\n0,16\n", "tprime,mu,nk\n-0.1,-0.35,16\n-0.2,-0.123456789012,16\n",
        "tprime,dmu,nk,regulator\n-0.1,0.05,16,sharp\n-0.2,-0.2,16,omega\n",
        "tprime,filling,nk\n-0.1,0.85,16\n-0.2,1,16\n",
        "tprime,mu,dmu,filling,nk\n-0.1,-0.3,,,16\n-0.1,,0.02,,16\n-0.1,,,0.9,16\n"}) {
    const std::vector<std::string> points = PointsOf(clean);
    const std::string table = Run(absl::StrCat("show --csv t", 2 * sweeps++ + 1)).out;
    EXPECT_EQ(PointsOf(table), points) << table;
  }
}

TEST_F(Files, OurOwnTablesOfPredictionsGiveTheirPointsAgain) {
  Succeed("sweep --name s --nk 16 --scale-min 0.05 --tprime -0.2:0:3 --filling 0.8:0.9:3");
  Succeed("train s --name m --steps 20 --checks 4");
  const std::vector<std::string> points =
      PointsOf("tprime,filling,nk,scale_min\n-0.15,0.85,16,0.05\n-0.05,0.82,16,0.05\n");
  const std::string table = Run("predict m --from table.csv --csv").out;
  EXPECT_EQ(PointsOf(table), points) << table;
  EXPECT_EQ(Run("predict m --from table.csv --csv").out, table);
}

TEST_F(Files, AHugePointsFileIsRefusedInLittleMemory) {
  for (const auto& [piece, cause] :
       std::map<std::string, std::string>{{"0\n", "more than 100000 points"},
                                          {"\n", "more than 1100000 lines"},
                                          {"0,", "line 2 is longer than"}}) {
    std::string text = piece;
    while (text.size() < 66'000'000) text += text;
    files.Write("huge.csv", "tprime\n" + text);
    // The limit counts the threads' stacks too.
    ExpectError(
        Wrapped("prlimit --data=60000000 --stack=1000000", "sweep --name s --from huge.csv").Wait(),
        2, cause);
  }
  ExpectError(Run("sweep --name s --from home"), 2, "cannot read home: Is a directory");
  ExpectError(Run("sweep --name s --from none.csv"), 2, "cannot read none.csv: No such file");
}

TEST_F(Files, AnHdf5FileThatIsHeldOpenIsCalledThat) {
  Succeed("sweep --name s --nk 16 --tprime -0.1,0");
  Succeed("export s --layout neuralfrg -o flows.h5");
  {
    const H5::H5File held(files / "flows.h5", H5F_ACC_RDWR);
    const Exit exit = Run("import flows.h5 --name theirs");
    ExpectError(exit, 2, "flows.h5: another program has it open for writing");
    EXPECT_THAT(exit.err, Not(HasSubstr("damaged")));
  }
  const H5::H5File being_read(files / "flows.h5", H5F_ACC_RDONLY);
  Succeed("import flows.h5 --name theirs");
}

TEST_F(Files, AnHdf5FileCannotHaveAPluginLoaded) {
  const hsize_t size = 1;
  const H5::DSetCreatPropList filtered;
  filtered.setChunk(1, &size);
  filtered.setFilter(32000, H5Z_FLAG_OPTIONAL);
  H5::H5File(files / "odd.h5", H5F_ACC_TRUNC)
      .createDataSet("vertices", H5::PredType::IEEE_F32LE, {1, &size}, filtered);
  const Exit exit =
      Wrapped("strace -e trace=%file -E HDF5_PLUGIN_PATH=our-plugins", "import odd.h5").Wait();
  EXPECT_THAT(exit.err, HasSubstr("needs the filter"));
  EXPECT_THAT(exit.err, Not(HasSubstr("our-plugins")));
}

TEST_F(Files, AnHdf5LinkOfAUserDefinedKindIsCalledThat) {
  H5L_class_t kind{};
  kind.version = H5L_LINK_CLASS_T_VERS;
  kind.id = H5L_TYPE_MAX;
  kind.trav_func = [](const char*, hid_t, const void*, size_t, hid_t, hid_t) -> hid_t {
    return -1;
  };
  ASSERT_GE(H5Lregister(&kind), 0);
  ASSERT_GE(H5Lcreate_ud(H5::H5File(files / "odd.h5", H5F_ACC_TRUNC).getId(), "vertices", kind.id,
                         nullptr, 0, H5P_DEFAULT, H5P_DEFAULT),
            0);
  ExpectError(Run("import odd.h5"), 2, "'vertices' is an external or user-defined link");
}

TEST_F(Files, GnuplotGetsNoneOfOurDescriptors) {
  Succeed("submit --tprime -0.1 --nk 16");
  std::filesystem::permissions(files.Write("gnuplot", "#!/bin/sh\nls -l /proc/self/fd >&2; exit 1"),
                               std::filesystem::perms::owner_all);
  const std::string script = "PATH=$PWD:$PATH exec \"$@\" 7>held";
  const Exit exit = Wrapped("sh " + files.Write("hold.sh", script), "plot flow 1 -o a.svg").Wait();
  EXPECT_THAT(exit.err, HasSubstr("2 -> "));
  EXPECT_THAT(exit.err, Not(HasSubstr("held")));
}

TEST_F(Files, AHangUpLeavesNoPartialFileAndNohupOutlastsIt) {
  Succeed("submit --tprime 0");
  for (const bool nohup : {false, true}) {
    // The daemon is stopped whenever the test looks, so the export cannot end before the signal.
    Process frgctl = Wrapped(nohup ? "nohup" : "env --default-signal=HUP",
                             "export 1 --snapshots 500 -o big.npy");
    const std::string partial = files / absl::StrCat(".big.npy.partial-", frgctl.pid());
    ASSERT_TRUE(Eventually([&] {
      frgd().Signal(SIGCONT);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      frgd().Signal(SIGSTOP);
      return std::filesystem::exists(partial);
    }));
    frgctl.Signal(SIGHUP);
    if (nohup) frgd().Signal(SIGCONT);
    EXPECT_EQ(frgctl.Wait().status, nohup ? 0 : 130);
    frgd().Signal(SIGCONT);
    EXPECT_FALSE(std::filesystem::exists(partial));
    EXPECT_EQ(std::filesystem::exists(files / "big.npy"), nohup);
  }
}

TEST_F(Files, AFileIsSyncedBeforeItGetsItsNameAndItsFolderAfter) {
  Succeed("submit --tprime 0 --nk 16");
  const Exit exit = Wrapped("strace -y -e trace=fsync,/rename", "export 1 -o v.npy").Wait();
  EXPECT_THAT(exit.err, testing::ContainsRegex("fsync.*partial.*rename.*fsync[^\n]*" +
                                               files.path().filename().string() + ">"));
}

// `./dev test` runs the tests of pictures with gnuplot 5.4 and 6.
TEST_F(Files, PicturesKeepTitlesOfTwoLinesAndDigitsAfterQuotes) {
  Succeed("submit --tprime -0.1 --nk 16");
  Succeed("plot flow 1 -o flow.svg");
  EXPECT_THAT(Contents(files / "flow.svg"), testing::ContainsRegex(">AF at T = [0-9.]+ t</"));
  EXPECT_TRUE(std::ranges::none_of(Contents(files / "flow.svg"), [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  }));
  const std::string name = "a'12#0\"7@1`8";
  Succeed("sweep --nk 16 --tprime -0.1,0 --name " + name);
  Succeed("plot dmd-error -o errors.svg " + name);
  EXPECT_TRUE(absl::StrContains(Contents(files / "errors.svg"), name));
}

}  // namespace
}  // namespace frg
