#include "server/slurm/commands.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/atomic_file.h"
#include "common/status.h"
#include "common/subprocess.h"

namespace frg {

bool SlurmTask::ended() const {
  const std::set<std::string> final_states = {"BOOT_FAIL",     "CANCELLED", "COMPLETED",
                                              "DEADLINE",      "FAILED",    "NODE_FAIL",
                                              "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return final_states.contains(state);
}

bool SlurmTask::stuck() const {
  return state == "PENDING" && (reason.starts_with("Partition") || reason.starts_with("Invalid") ||
                                absl::StrContains(reason, "PerJob") ||
                                absl::StrContains(absl::AsciiStrToLower(reason), "held"));
}

absl::StatusOr<int> SlurmCommands::MaxArraySize() const {
  FRG_ASSIGN_OR_RETURN(const std::string config, RunCommand({"scontrol", "show", "config"}, stop_));
  const std::vector<std::string> words =
      absl::StrSplit(config, absl::ByAnyChar(" \n=,"), absl::SkipEmpty());
  int most = 1000;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const bool limits = words[i] == "MaxArraySize" || words[i] == "max_array_tasks";
    if (int size = 0; limits && absl::SimpleAtoi(words[i + 1], &size)) most = std::min(most, size);
  }
  if (most < 1) return absl::FailedPreconditionError("this cluster has job arrays turned off");
  return most;
}

absl::Status SlurmCommands::Submit(const BatchFolder& folder, const stored::Batch& batch) const {
  const std::filesystem::path script = folder.path() / "task.sh";
  FRG_RETURN_IF_ERROR(WriteWholeFile(script, "#!/bin/sh\nexec \"$@\"\n"));
  std::vector<std::string> command = {"sbatch",
                                      "--parsable",
                                      "--nodes=1",
                                      "--ntasks=1",
                                      "--requeue",
                                      absl::StrCat("--cpus-per-task=", batch.cpus()),
                                      absl::StrCat("--mem=", batch.megabytes()),
                                      absl::StrCat("--time=", batch.minutes())};
  if (!options_.partition.empty()) command.push_back("--partition=" + options_.partition);
  if (!options_.account.empty()) command.push_back("--account=" + options_.account);
  // The last of an option counts: the user's override those above, but not those below.
  command.insert(command.end(), options_.sbatch_options.begin(), options_.sbatch_options.end());
  command.insert(command.end(),
                 {absl::StrCat("--array=0-", batch.flows().rbegin()->task(),
                               options_.throttle > 0 ? absl::StrCat("%", options_.throttle) : ""),
                  "--job-name=" + folder.path().filename().string(),
                  "--chdir=" + folder.path().string(), "--output=log-%a", "--error=log-%a",
                  "--open-mode=append", script, options_.worker, folder.path()});
  return RunCommand(command, stop_).status();
}

absl::StatusOr<SlurmTasks> SlurmCommands::Tasks(const std::vector<std::string>& names) const {
  // Those variables would hide running tasks, which would then count as lost.
  FRG_ASSIGN_OR_RETURN(
      const std::string table,
      RunCommand({"env", "-uSQUEUE_ACCOUNT", "-uSQUEUE_PARTITION", "-uSQUEUE_QOS",
                  "-uSQUEUE_LICENSES", "squeue", "--me", "--all", "--array", "--noheader",
                  "--states=all", "--name=" + absl::StrJoin(names, ","), "--format=%j %K %i %T %r"},
                 stop_));
  SlurmTasks tasks;
  for (const auto line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(' ', 4));
    if (int index = 0; fields.size() == 5 && absl::SimpleAtoi(fields[1], &index)) {
      tasks[fields[0]][index] = {fields[2], fields[4], fields[3]};
    }
  }
  return tasks;
}

absl::Status SlurmCommands::Cancel(std::vector<std::string> ids) const {
  ids.insert(ids.begin(), "scancel");
  return RunCommand(ids, stop_).status();
}

}  // namespace frg
