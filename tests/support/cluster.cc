#include "tests/support/cluster.h"

#include <arpa/inet.h>
#include <pwd.h>
#include <unistd.h>

#include <thread>

#include "absl/strings/str_replace.h"

namespace frg {
namespace {

constexpr const char* kConfig = R"(
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$CONTROLLER_PORT
SlurmdPort=$NODE_PORT
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$USER
SlurmdUser=$USER
AuthInfo=socket=$DIR/munge.socket
StateSaveLocation=$DIR
SlurmdSpoolDir=$DIR/spool
SlurmctldPidFile=$DIR/controller.pid
SlurmdPidFile=$DIR/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=2
ReturnToService=2
MaxArraySize=$MAX_ARRAY
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000 Gres=gpu:1
PartitionName=main Nodes=n1 Default=YES
)";

std::string FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  return std::to_string(bound ? ntohs(address.sin_port) : 0);
}

Arguments Environment(const std::string& variable) {
  return {variable, std::string("PATH=/usr/sbin:") + std::getenv("PATH")};
}

}  // namespace

Cluster::Cluster(int max_array_size) {
  files_.Write("slurm.conf",
               absl::StrReplaceAll(kConfig, {{"$DIR", files_.path().string()},
                                             {"$USER", getpwuid(getuid())->pw_name},
                                             {"$CONTROLLER_PORT", FreePort()},
                                             {"$NODE_PORT", FreePort()},
                                             {"$MAX_ARRAY", std::to_string(max_array_size)}}));
  files_.Write("gres.conf", "Name=gpu File=/dev/null\n");  // Slurm takes any device for a GPU
  const Exit key = Run("mungekey --create --keyfile " + files_ / "munge.key");
  munge_.emplace(
      Words(absl::StrReplaceAll("munged -F --force --socket D/munge.socket --key-file D/munge.key "
                                "--pid-file D/munge.pid --seed-file D/munge.seed",
                                {{"D/", files_ / ""}})),
      Environment(variable()));
  const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
  while (munge_->running() && !std::filesystem::exists(files_ / "munge.socket")) pause();
  StartController();
  node_.emplace(Words("slurmd -D -N n1"), Environment(variable()));
  for (int tries = 0; Run("sinfo --noheader --format=%t").out != "idle\n"; ++tries, pause()) {
    if (tries < 6000 && munge_->running() && controller_->running() && node_->running()) continue;
    problem_ =
        "Slurm cannot start here: " + key.err + munge_->err() + controller_->err() + node_->err();
    return;
  }
}

Cluster::~Cluster() {
  if (!problem_.empty()) return;
  Run("scancel --me --full --signal=KILL");
  for (int tries = 0; tries < 50 && !Run("squeue --noheader").out.empty(); ++tries) {
    Run("scancel --me");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Exit Cluster::Run(const std::string& words) const {
  return Process(Words(words), Environment(variable())).Wait();
}

void Cluster::StopController() {
  controller_->Signal(SIGTERM);
  controller_->Wait();
}

void Cluster::StartController() {
  controller_.emplace(Words("slurmctld -D"), Environment(variable()));
}

}  // namespace frg
