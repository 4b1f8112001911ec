// plot, with a subcommand for each kind of picture.
#include <google/protobuf/struct.pb.h>

#include <iostream>

#include "client/context.h"
#include "client/ordered_flow.h"
#include "client/plot/contender_figure.h"
#include "client/plot/flow_figures.h"
#include "client/plot/gnuplot.h"
#include "client/plot/ordered_figures.h"
#include "client/plot/parquet_figures.h"
#include "client/plot/pattern_figure.h"
#include "client/plot/phase_figures.h"
#include "client/plot/reduction_figures.h"
#include "client/plot/reproduce.h"
#include "client/plot/style.h"
#include "client/plot/system_figures.h"
#include "client/plot/vertex_plot.h"
#include "common/atomic_file.h"
#include "common/status.h"

namespace frg::plot {
namespace {

// Of all kinds; each declares the ones that it uses.
struct PlotOptions {
  std::string kind;
  void (*draw)(Context&, PlotOptions&, Figure&) = nullptr;
  std::vector<std::string> ids;
  std::filesystem::path output, script;
  bool no_title = false;

  std::vector<std::string> orders;
  bool path = false;
  bool frequency = false;
  std::optional<double> scale;
  std::string colour;
  std::string channel;
  std::string representation;
  std::string contender;
  int partner = 0;
  bool ordered = false;
  std::optional<double> temperature;
  bool diagonal = false;
  GridOptions system;
  VertexPlot vertex;
  pb::DecomposeRequest dmd;
  PhaseOptions phase;
  pb::AnalyseRequest analyse;

  const std::string& id() const { return ids.front(); }
};

void Plot(Context& context, PlotOptions& options) {
  Figure figure(FormatOf(options.output), !options.no_title);
  if (!options.script.empty() && options.script.extension() != ".gp") {
    throw StatusError(Invalid("script is ", options.script.string(), ", but must end in .gp"));
  }
  options.draw(context, options, figure);
  const std::string script = figure.Script();
  google::protobuf::Struct result;
  auto& fields = *result.mutable_fields();
  fields["kind"].set_string_value(options.kind);
  if (!options.script.empty()) {
    OrThrow(WriteWholeFile(options.script, script));
    fields["script"].set_string_value(options.script.string());
  }
  const std::string picture = RunGnuplot(script);
  if (figure.text()) {
    fields["text"].set_string_value(picture);
    return context.Output(result, [&] { std::cout << picture << "\n"; });
  }
  OrThrow(WriteWholeFile(options.output, picture));
  fields["output"].set_string_value(options.output.string());
  context.Output(result, [&] { std::cout << "Wrote " << options.output.string() << ".\n"; });
}

// Of a flow's system, or of the one that the options give.
BandPicture BandsToDraw(Context& context, PlotOptions& options) {
  pb::BandsRequest request;
  request.set_fermi_surface(true);
  request.set_characters(!options.colour.empty());
  options.system.DefineSystem(context.daemon());
  pb::Parameters& parameters = *request.mutable_parameters() = options.system.Point();
  if (options.ids.empty() != options.system.has_system() ||
      (!options.ids.empty() && parameters.ByteSizeLong() > 0)) {
    throw StatusError(Invalid("give either a flow's ID, or --system with its parameters"));
  }
  if (!options.ids.empty()) {
    const Subject subject = AwaitSubject(context, options.id());
    parameters = subject.OfSystem();
    subject.Require(parameters.has_system_id(), "a system's bands");
  }
  const Words words(context, parameters);
  return {context.daemon().Ask(&Daemon::Stub::GetBands, request), options.colour, words,
          words.Settings(parameters)};
}

Subject OrderedSubject(Context& context, const PlotOptions& options) {
  const pb::Flow flow = OrderedFlow(context, options.id(), options.temperature);
  if (flow.ordered_state().state() == kNormalState) Refuse("nothing orders in flow ", options.id());
  return {flow, Words(context, flow.parameters())};
}

template <void (*kDraw)(Context&, const Subject&, Figure&)>
void PlotOrdered(Context& context, PlotOptions& options, Figure& figure) {
  kDraw(context, OrderedSubject(context, options), figure);
}

void PlotEdge(Context& context, PlotOptions& options, Figure& figure) {
  DrawEdges(context, OrderedSubject(context, options), options.diagonal, figure);
}

// A flow of the solver "ordered" has no other picture.
bool ShowsOrderedState(Context& context, const PlotOptions& options) {
  if (!options.ordered && !options.temperature) {
    return !options.ids.empty() && AwaitFlow(context, options.id()).has_ordered_state();
  }
  if (options.ids.empty()) Refuse("the ordered state needs a flow's ID");
  return true;
}

void PlotBands(Context& context, PlotOptions& options, Figure& figure) {
  if (ShowsOrderedState(context, options))
    return PlotOrdered<DrawOrderedBands>(context, options, figure);
  DrawBands(figure, BandsToDraw(context, options));
}

void PlotFermi(Context& context, PlotOptions& options, Figure& figure) {
  if (!options.ids.empty() && !options.system.has_system() && options.colour.empty() &&
      options.system.Point().ByteSizeLong() == 0) {
    const Subject subject = AwaitSubject(context, options.id());
    if (!subject.flow.patches().empty()) return DrawFermiSurface(figure, subject);
    if (HasFrequencies(subject)) return DrawSpectralWeight(context, subject, figure);
  }
  DrawFermiSurface(figure, BandsToDraw(context, options));
}

void PlotFlow(Context& context, PlotOptions& options, Figure& figure) {
  const Subject subject = AwaitSubject(context, options.id());
  const bool has_growth = !subject.flow.growth().empty();
  subject.Require(HasScale(subject.flow), "results along the scale");
  const bool of_contenders = !has_growth && !options.orders.empty();
  pb::ReadFlowRequest request;
  request.set_id(subject.flow.id());
  request.mutable_sampling()->set_snapshots(has_growth ? 129 : 49);  // eigenvalues cost more
  request.set_omit_vertices(true);
  request.set_observables(!of_contenders);
  if (of_contenders) request.add_derived("contenders");
  const Reply observables = Receive(context, &Daemon::Stub::ReadFlow, request);
  if (of_contenders) return DrawContenders(figure, subject, observables, options.orders);
  if (!has_growth) return DrawEigenvalueFlow(figure, subject, observables);
  DrawSusceptibilities(figure, subject, observables, options.orders);
}

template <void (*kDraw)(Figure&, const Subject&, const Reply&)>
void PlotOrder(Context& context, PlotOptions& options, Figure& figure) {
  Subject subject = AwaitSubject(context, options.id());
  subject.Require(HasScale(subject.flow) && !subject.flow.parameters().mesh().empty(),
                  "channels on a mesh of wave vectors");
  subject.scale = options.scale;
  pb::ReadFlowRequest request;
  request.set_id(subject.flow.id());
  if (options.scale) request.mutable_sampling()->mutable_scales()->add_values(*options.scale);
  request.set_omit_vertices(true);
  request.set_order(true);
  if (!options.contender.empty()) {
    const pb::Contender& contender = ContenderOf(subject.flow, options.contender);
    request.set_contender(contender.name());
    request.set_partner(options.partner);
    subject.mode = contender.mode().title();
    if (contender.mode().degeneracy() > 1)
      absl::StrAppend(&subject.mode, ", partner ", options.partner);
  }
  kDraw(figure, subject, Receive(context, &Daemon::Stub::ReadFlow, request));
}

void DrawPattern(Figure& figure, const Subject& subject, const Reply& order) {
  const pb::Flow& flow = subject.flow;
  const std::string usual = flow.diverged() ? flow.instability().title() : "the lowest mode";
  DrawPatterns(figure, order, flow.parameters().mesh_size(),
               {{"pattern", order.small.at("eigenvector_channel").at(0) == 0,
                 subject.Title(subject.mode.empty() ? usual : subject.mode)}});
}

// Without a contender, --partner is of the first one that the picture can show.
void ChooseContender(const pb::Flow& flow, bool of_pairs_at_rest, PlotOptions& options) {
  const auto fits = [&](const pb::Contender& each) {
    const auto is_zero = [](double q) { return q == 0; };
    return !of_pairs_at_rest ||
           (each.mode().channel() == "pairing" && std::ranges::all_of(each.mode().q(), is_zero));
  };
  if (!options.contender.empty() && !fits(ContenderOf(flow, options.contender))) {
    Refuse("contender is ", options.contender, ", but only pairs at q = 0 have such a gap");
  }
  if (!options.contender.empty() || options.partner == 0) return;
  const auto first = std::ranges::find_if(flow.contenders(), fits);
  if (first == flow.contenders().end()) Refuse("flow ", flow.id(), " has no mode for --partner");
  options.contender = first->name();
}

void PlotPattern(Context& context, PlotOptions& options, Figure& figure) {
  if (ShowsOrderedState(context, options))
    return PlotOrdered<DrawOrderedPattern>(context, options, figure);
  ChooseContender(AwaitFlow(context, options.id()), /*of_pairs_at_rest=*/false, options);
  PlotOrder<DrawPattern>(context, options, figure);
}

void PlotChi(Context& context, PlotOptions& options, Figure& figure) {
  const Subject subject = AwaitSubject(context, options.id());
  if (HasFrequencies(subject) && !options.path && !options.scale)
    return DrawDynamicSusceptibilities(context, subject, options.frequency, figure);
  subject.Require(!options.frequency, "frequencies");
  if (options.path) return PlotOrder<DrawSusceptibilitiesOnPath>(context, options, figure);
  PlotOrder<DrawSusceptibilities>(context, options, figure);
}

void PlotSelfEnergy(Context& context, PlotOptions& options, Figure& figure) {
  const Subject subject = AwaitSubject(context, options.id());
  subject.Require(HasFrequencies(subject), "a self-energy");
  DrawSelfEnergy(context, subject, options.frequency, figure);
}

void PlotGap(Context& context, PlotOptions& options, Figure& figure) {
  if (ShowsOrderedState(context, options))
    return PlotOrdered<DrawOrderedGap>(context, options, figure);
  const Subject subject = AwaitSubject(context, options.id());
  ChooseContender(subject.flow, /*of_pairs_at_rest=*/true, options);
  if (!subject.flow.modes().empty()) {
    const std::string channel = options.channel.empty() ? "pairing" : options.channel;
    return DrawMode(figure, subject, LeadingMode(subject.flow, channel, options.representation));
  }
  subject.Require(options.channel.empty() && options.representation.empty(),
                  "modes by patch for --channel and --representation");
  PlotOrder<DrawGap>(context, options, figure);
}

void PlotVertex(Context& context, PlotOptions& options, Figure& figure) {
  options.vertex.Draw(context, options.ids, options.dmd, figure);
}

void PlotPhase(Context& context, PlotOptions& options, Figure& figure) {
  const pb::Job job = context.daemon().Get(options.id());
  if (job.has_flow()) {
    throw StatusError(
        Invalid("'", options.id(), "' is a flow, but this picture needs a sweep or a model"));
  }
  // A terminal has no more columns than this.
  if (figure.text() && !options.phase.points) options.phase.points = 120;
  const Phases phases = job.has_model()
                            ? ModelPhases(context, AwaitModel(context, options.id()), options.phase)
                            : SweepPhases(context, options.id(), options.phase);
  if (phases.y.empty() || phases.as_curves) return DrawPhaseCurves(figure, phases);
  DrawPhaseMaps(figure, phases);
}

void PlotChannels(Context& context, PlotOptions& options, Figure& figure) {
  Phases phases = SweepPhases(context, options.id(), options.phase);
  if (!options.orders.empty()) phases.channels.clear();
  for (const std::string& order : options.orders)
    phases.channels.push_back({"", order, OrderLabel(order)});
  DrawChannels(figure, phases, ChannelEigenvalues(context, phases));
}

void PlotDmdSpectrum(Context& context, PlotOptions& options, Figure& figure) {
  options.dmd.mutable_ids()->Add(options.ids.begin(), options.ids.end());
  const pb::Dmd dmd = Receive(context, &Daemon::Stub::Decompose, options.dmd).dmd;
  const pb::Flow first = AwaitFlow(context, std::to_string(dmd.flows(0)));
  DrawDmdSpectrum(
      figure, dmd,
      dmd.flows_size() == 1
          ? Words(context, first.parameters()).Settings(first.parameters(), first.inputs())
          : absl::StrCat(dmd.flows_size(), " flows"));
}

void PlotDmdError(Context& context, PlotOptions& options, Figure& figure) {
  DrawDmdErrors(figure, DmdErrors(context, options.ids, options.dmd));
}

void PlotLoss(Context& context, PlotOptions& options, Figure& figure) {
  DrawLoss(figure, AwaitModel(context, options.id()));
}

template <void (*kDraw)(Figure&, const pb::Analysis&, const Words&)>
void PlotAnalysis(Context& context, PlotOptions& options, Figure& figure) {
  const pb::Model model = AwaitModel(context, options.id());
  options.analyse.set_model(IdOf(model));
  kDraw(figure, context.daemon().Ask(&Daemon::Stub::Analyse, options.analyse),
        Words(context, model.fixed()));
}

void DeclareNothing(CLI::App& /*command*/, PlotOptions& /*options*/) {}

void DeclareTemperature(CLI::App& command, PlotOptions& options) {
  command.add_option("--temperature", options.temperature,
                     "Of the ordered state (default: a tenth of the transition temperature)");
}

void DeclareOrdered(CLI::App& command, PlotOptions& options) {
  command.add_flag("--ordered", options.ordered, "In the state that forms below the transition");
  DeclareTemperature(command, options);
}

void DeclareMode(CLI::App& command, PlotOptions& options) {
  DeclareOrdered(command, options);
  command
      .add_option("--contender", options.contender, "A system's mode of this order, such as sc_f")
      ->check(Utf8())
      ->excludes("--ordered", "--temperature");
  command.add_option("--partner", options.partner, "Which of its degenerate modes, from 0")
      ->excludes("--ordered", "--temperature");
}

void DeclareEdge(CLI::App& command, PlotOptions& options) {
  DeclareTemperature(command, options);
  command.add_flag("--diagonal", options.diagonal, "Along a1 + a2, and not along a1");
}

void DeclareFermi(CLI::App& command, PlotOptions& options) {
  command.get_option("ID")->required(false);
  command
      .add_option("--colour,--color", options.colour,
                  "orbital; spin_x, spin_y or spin_z; or the weight of some orbitals, as in px,py")
      ->check(Utf8());
  options.system.DeclareBands(command);
}

void DeclareBands(CLI::App& command, PlotOptions& options) {
  DeclareFermi(command, options);
  DeclareOrdered(command, options);
}

void DeclareOrders(CLI::App& command, PlotOptions& options, const char* help) {
  command.add_option("--orders", options.orders, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(Utf8());
}

void DeclareFlow(CLI::App& command, PlotOptions& options) {
  DeclareOrders(command, options,
                "Such as af,sc_d,fm (default: the five that grow fastest); for a system, these "
                "contenders or all");
}

void DeclareScale(CLI::App& command, PlotOptions& options) {
  command.add_option("--scale", options.scale, "Default: where the flow stops");
}

void DeclareFrequency(CLI::App& command, PlotOptions& options) {
  command.add_flag("--frequency", options.frequency,
                   "For the parquet solver: against the frequency");
}

void DeclareChi(CLI::App& command, PlotOptions& options) {
  DeclareFrequency(command, options);
  DeclareScale(command, options);
  command.add_flag("--path", options.path, "Along the usual path, at the mesh's points on it");
}

void DeclareGap(CLI::App& command, PlotOptions& options) {
  DeclareMode(command, options);
  command.add_option("--channel", options.channel, "Default pairing")
      ->check(CLI::IsMember({"pairing", "spin_0", "spin_pi", "charge_0", "charge_pi"}));
  command.add_option("--representation", options.representation, "Default: the most attractive")
      ->check(CLI::IsMember({"A1", "A2", "B1", "B2", "E"}));
}

void DeclareDmdMethod(CLI::App& command, PlotOptions& options) {
  AddField(command, options.dmd, "--snapshots", "To fit the DMD to (default 32)");
  AddField(command, options.dmd, "--method", "optimized (default for one flow), exact or sparse");
}

void DeclareDmd(CLI::App& command, PlotOptions& options) {
  AddField(command, options.dmd, "--rank", "Number of DMD modes (default: as for dmd)");
  DeclareDmdMethod(command, options);
}

void DeclareVertex(CLI::App& command, PlotOptions& options) {
  options.vertex.Declare(command);
  DeclareDmd(command, options);
}

void DeclareAt(CLI::App& command, PlotOptions& options) {
  command.add_option("--at", options.phase.at, "Fix a parameter that would vary")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->check(Utf8());
}

void DeclareChannels(CLI::App& command, PlotOptions& options) {
  DeclareAt(command, options);
  DeclareOrders(command, options, "For a system, these contenders, such as sc_d,sc_f");
}

void DeclarePhase(CLI::App& command, PlotOptions& options) {
  command.add_option("--x", options.phase.x,
                     "The parameter across (default: the first that varies)");
  command.add_option("--y", options.phase.y, "The parameter upwards (default: the second)");
  command
      .add_option("--curves", options.phase.curves,
                  "In place of a map, a curve for each value of this parameter, or for these")
      ->type_name("NAME[=A,B,...]")
      ->excludes("--y")
      ->check(Utf8());
  command
      .add_option(
          "--observable", options.phase.observable,
          "In place of the order and the scale (default for a solver without them: its first)")
      ->type_name("NAME");
  command.add_flag("--linear", options.phase.linear, "A linear axis or colour bar for the scale");
  DeclareAt(command, options);
  command.add_option("--points", options.phase.points, "Along each axis of a model (default 200)")
      ->check(CLI::Range(2, 300));
}

void DeclareAnalysis(CLI::App& command, PlotOptions& options) {
  AddField(command, options.analyse, "--along", "The input to vary (default: the first)");
  AddField(command, options.analyse, "--points", "How many of its values (default 50)");
}

struct Kind {
  const char* name;
  const char* description;
  const char* ids;
  int most_ids;
  const char* example;
  void (*declare)(CLI::App&, PlotOptions&);
  void (*draw)(Context&, PlotOptions&, Figure&);
};

constexpr const char* kAFlow = "A flow's number";
constexpr const char* kAModel = "MODEL or MODEL@VERSION";
constexpr const char* kFlowsOrSweeps = "Flows' numbers or sweeps' names";

constexpr Kind kKinds[] = {
    {"bands", "A system's bands along the usual path, and its density of states", kAFlow, 1,
     "--system kagome", DeclareBands, PlotBands},
    {"fermi", "The Fermi surface", kAFlow, 1, "20", DeclareFermi, PlotFermi},
    {"flow", "The susceptibilities, or a system's lowest eigenvalues, against the scale", kAFlow, 1,
     "20 --orders af,sc_d", DeclareFlow, PlotFlow},
    {"zone", "Each channel's lowest eigenvalue over the zone, for a system", kAFlow, 1, "20",
     DeclareScale, PlotOrder<DrawEigenvaluesOverZone>},
    {"chi", "The susceptibilities of spin and charge over the zone, for a system", kAFlow, 1, "20",
     DeclareChi, PlotChi},
    {"order", "The order's pattern on the lattice, for a system", kAFlow, 1, "20", DeclareMode,
     PlotPattern},
    {"sigma", "The self-energy and the quasiparticle weight, for the parquet solver", kAFlow, 1,
     "20", DeclareFrequency, PlotSelfEnergy},
    {"dos", "The ordered state's density of states, as tunnelling sees it", kAFlow, 1, "20",
     DeclareTemperature, PlotOrdered<DrawTunnelling>},
    {"edge", "The ordered state's edge states on a ribbon", kAFlow, 1, "20", DeclareEdge, PlotEdge},
    {"amplitude", "The ordered state's amplitude against the temperature", kAFlow, 1, "20",
     DeclareTemperature, PlotOrdered<DrawAmplitude>},
    {"vertex", "V(k1, k2) at fixed k3: computed, predicted or from DMD",
     "Flows or models, side by side; a model predicts the first flow unless given parameters", 3,
     "20 vh-model", DeclareVertex, PlotVertex},
    {"gap", "The leading gap function", kAFlow, 1, "20", DeclareGap, PlotGap},
    {"phase", "The phase diagram, or an observable, over one or two parameters",
     "A sweep or a model", 1, "vh", DeclarePhase, PlotPhase},
    {"channels", "The lowest eigenvalues of the channels", "A sweep", 1, "vh", DeclareChannels,
     PlotChannels},
    {"dmd-spectrum", "The eigenvalues of one DMD of all IDs", kFlowsOrSweeps, 10'000, "20 --rank 8",
     DeclareDmd, PlotDmdSpectrum},
    {"dmd-error", "The DMD's error against its rank, for each ID", kFlowsOrSweeps, 8, "50 20 3",
     DeclareDmdMethod, PlotDmdError},
    {"loss", "The training loss", kAModel, 1, "vh-model", DeclareNothing, PlotLoss},
    {"latent", "The correlation of latent vectors", kAModel, 1, "vh-model", DeclareAnalysis,
     PlotAnalysis<DrawLatentCorrelation>},
    {"neurons", "The activations of the kernel's neurons", kAModel, 1, "vh-model", DeclareAnalysis,
     PlotAnalysis<DrawNeurons>},
};

void AddKind(CLI::App& parent, Context& context, const Kind& kind) {
  const auto [command, options] = context.Command(
      parent, kind.name, kind.description,
      absl::StrCat("plot ", kind.name, " ", kind.example, " -o ", kind.name, ".png"), Plot);
  options->kind = kind.name;
  options->draw = kind.draw;
  command->add_option("ID", options->ids, kind.ids)
      ->required()
      ->expected(1, kind.most_ids)
      ->check(Utf8());
  command
      ->add_option("-o,--output", options->output,
                   ".png, .svg or .pdf (default: text in the terminal)")
      ->type_name("FILE")
      ->check(Utf8());
  command
      ->add_option("--script", options->script,
                   "Also leave the gnuplot script, with its data, for editing")
      ->type_name("FILE.gp")
      ->check(Utf8());
  command->add_flag("--no-title", options->no_title, "Leave out the titles");
  kind.declare(*command, *options);
}

}  // namespace
}  // namespace frg::plot

void frg::AddPlotCommands(CLI::App& app, Context& context) {
  CLI::App* command = app.add_subcommand("plot", "Draw a picture with gnuplot");
  command->fallthrough()->require_subcommand(1)->footer(
      "Example: frgctl plot phase vh -o phase.png");
  std::vector<std::string> names;
  for (const plot::Kind& kind : plot::kKinds) {
    plot::AddKind(*command, context, kind);
    names.emplace_back(kind.name);
  }
  // Only a word that is no kind lands here.
  command->add_option("KIND")
      ->description("One of the subcommands")
      ->check(CLI::IsMember(names).description(""));
  plot::AddReproduceCommand(app, context);
}
