#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/points_file.h"
#include "client/table.h"
#include "server/solver/solvers.h"
#include "tests/support/helpers.h"

namespace frg {
namespace {

std::string PointsOrError(const std::string& text) {
  std::istringstream in(text);
  const auto file = ParsePoints(in, SolverOf({}));
  if (!file.ok()) return MessageOf(file.status());
  return absl::StrJoin(file->points, " ", [](std::string* out, const pb::Parameters& point) {
    *out += absl::StrReplaceAll(ToJson(point), {{R"("values":{},"mesh":[],)", ""}});
  });
}

TEST(PointsFile, ReadsWhatSpreadsheetsSave) {
  for (const char* text :
       {"tprime,u\n-0.3,3\n-0.25,2.5\n", "\xEF\xBB\xBFtprime,u\r\n-0.3,3\r\n-0.25,2.5",
        "tprime;u\r-0,3;3\r-0,25;2,5\r", "TPRIME\tU\n-0,3\t3\n-0.25\t2.5\n",
        " t' , U/t ,,\n\n -0.3 , 3 ,,\n,,,\n-0.25,\u00a02.5\n\n\x1a",
        "Scan of U, May;;\n\nsep=;\nU;T_Prime\n3;\u22120,3\n2,5;\u22122,5E-01\n",
        "\"tprime\",\"u\"\n\"-0,3\",\"3\"\n\"-0.25\",\"+2.5\"\n",
        ",tprime,u\n0,-0.3,3.0\n7,-0.25,2.5\n", ",tprime,u\n,-0.3,3\n,-0.25,2.5\n",
        "Unnamed: 0,tprime,u\n0,-0.3,3.0\n1,-0.25,2.5\n",
        "\"\",\"tprime\",\"u\"\n\"1\",-0.3,3\n\"2\",-0.25,2.5\n",
        "\"\";\"tprime\";\"u\"\n\"1\";-0,3;3\n\"2\";-0,25;2,5\n",
        "M\xe4rz\ntprime,u\n-0.3,3\n# gr\xfcn\n-0.25,2.5\n",
        "tprime,qx,lowest_sc,confidence,findings,u\n-0.3,0,,,\"a, \"\"b\"\"\",3\n-0.25,,,,,2.5\n",
        "# tprime u\n-3.0e-01   3\n# a remark\n-0.25 2.5\n"}) {
    EXPECT_EQ(PointsOrError(text), R"({"tprime":-0.3,"u":3} {"tprime":-0.25,"u":2.5})") << text;
  }
  EXPECT_EQ(PointsOrError("Mu,Filling,State\n-0.35,0.86,x\n-1.00964,0.85,x\n"),
            R"({"mu":-0.35} {"filling":0.85})");
  EXPECT_EQ(PointsOrError("\ttprime\n0\t-0.3\n"), R"({"tprime":-0.3})");
  EXPECT_EQ(PointsOrError("tprime\n-0,3\n"), R"({"tprime":-0.3})");
  EXPECT_EQ(PointsOrError("mu,filling,Regulator\nNA,1,Sharp\n"),
            R"({"filling":1,"regulator":"sharp"})");
}

TEST(PointsFile, NamesTheLineAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "no line names the columns"},
           {"-0.3,3\n", "no line names the columns"},
           {"-t'/t,u\n0.3,3\n", "there is no parameter '-t'/t'"},
           {"vstop\n1,000\n", "decimals or thousands"},
           {"tprime,u\n", "no point below line 1"},
           {"title\ntprime,uu\n-0.3,3\n", "line 2: there is no parameter 'uu'"},
           {"tprime,u,U\n0,1,2\n", "line 1: there are two columns for u"},
           {"tprime,u\n\n-0.3,\n", "line 3: u is empty"},
           {"tprime,u\n#N/A,3\n", "line 2: tprime is '#N/A'"},
           {"tprime,u\n-0,3,3\n", "line 2: '3' is in column 3"},
           {"tprime,nk\n0,48.5\n", "line 2: nk is 48.5"},
           {"mu,dmu\n1,2\n", "line 2: exactly one of"},
           {"id,mu,filling\n1,-1,0.8\n", "line 2: exactly one of"},
           {"id,tprime,filing,state\n1,0,0.8,queued\n", "there is no parameter 'filing'"},
           {",u\n-0.3,3\n", "line 2: '-0.3' is in column 1"},
           {"tprime;\xb5\n0;-1\n", "line 1: this is Windows-1252"},
           {"t\x92\n0\n", "line 1: this is Windows-1252"},
           {"tprime\n0\n\x96"
            "0,3\n",
            "line 3: this is Windows-1252"},
           {std::string("t\0p\0", 4), "UTF-16"}}) {
    EXPECT_THAT(PointsOrError(text), HasSubstr(message));
  }
}

TEST(Table, TextStaysTextInCsv) {
  std::ostringstream out;
  Table::PrintCsvRow({"=1+1", "a,\"b\"", -0.1, "plain"}, out);
  EXPECT_EQ(out.str(), "'=1+1,\"a,\"\"b\"\"\",-0.1,plain\n");
}

}  // namespace
}  // namespace frg
