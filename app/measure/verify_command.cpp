#include "app/measure/verify_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "app/advice/advise.h"
#include "app/checker.h"
#include "app/fix/fixer.h"
#include "app/measure/preparation.h"
#include "app/measure/unexplained.h"
#include "app/output/formats.h"
#include "app/output/growth_output.h"
#include "app/output/publish.h"
#include "app/project/environment.h"
#include "app/project/files.h"
#include "runner/error.h"
#include "runner/judge/phrases.h"
#include "runner/sandbox/sandbox.h"
#include "runner/verify/growth_verdict.h"

namespace torchleak {
namespace {

using runner::Claim;
using runner::Ruling;

std::string real_path(const Report& report, const Location& location) {
  return std::filesystem::weakly_canonical(report.files.at(location.source).absolute).string();
}

runner::SyntaxPosition syntax_position(const Source& source, uint32_t offset) {
  const uint32_t line = source.position(offset).line;
  return {line, offset - source.line(line).begin};
}

runner::Span watched_span(const Report& report, const Location& location) {
  const auto& [source, range] = location;
  return {real_path(report, location), syntax_position(*source, range.begin),
          syntax_position(*source, range.end)};
}

std::vector<Claim> claims_of(const Report& report) {
  std::vector<Claim> claims;
  for (const Finding& finding : report.findings) {
    Claim claim{.number = claims.size(),
                .severity = finding.severity,
                .impact = finding.impact,
                .place = watched_span(report, finding.location),
                .holder = finding.holder.kind,
                .site = watched_span(report, finding.holder.site)};
    for (const auto& [location, message] : finding.trace) {
      const runner::Span span = watched_span(report, location);
      claim.trace.push_back(span.first_line());
      if (location != finding.location && location.source->slice(location.range).ends_with(')'))
        claim.calls.push_back(span);
    }
    claim.text = finding.location.source->slice(finding.location.range);
    claims.push_back(std::move(claim));
  }
  return claims;
}

// A line's number in the fixed text.
uint32_t line_after(const std::vector<Edit>& edits, uint32_t line) {
  int64_t shifted = line;
  for (const auto& [location, text] : edits) {
    if (location.range.end > location.source->line(line).begin) continue;
    shifted +=
        std::ranges::count(text, '\n') - std::ranges::count(location.source->slice(location.range), '\n');
  }
  return static_cast<uint32_t>(shifted);
}

using EditsByPath = std::map<std::string, std::vector<Edit>>;

// Both are in order. False, with nothing added, if they change the same text.
bool add_apart(const std::vector<Edit>& some, std::vector<Edit>& all) {
  const Range extent{some.front().location.range.begin, some.back().location.range.end};
  const auto is_taken = [&](const Edit& edit) {
    return edit.location.range.begin <= extent.end && extent.begin <= edit.location.range.end;
  };
  if (!std::ranges::search(all, some).empty()) return true;
  if (std::ranges::any_of(all, is_taken)) return false;
  all.insert(
      std::ranges::find_if(all, [&](const Edit& edit) { return extent.end < edit.location.range.begin; }),
      some.begin(), some.end());
  return true;
}

class Verifier {
 public:
  Verifier(Report& report, const RunOptions& options, runner::Setup setup)
      : report_(report),
        options_(options),
        setup_(std::move(setup)),
        plan_(plan_for(options)),
        claims_(claims_of(report)),
        fix_runs_(claims_.size()) {
    for (const Claim& claim : claims_) {
      if (!claim.is_native() && !report.findings[claim.number].fix.edits.empty()) fixable_.push_back(&claim);
    }
    std::ranges::stable_sort(fixable_, std::greater(), &Claim::severity);
    // The last is for the edits against growth that no finding explains.
    planned_runs_ = std::min<size_t>(2 + fixable_.size(), options.max_runs);
    if (planned_runs_ > 1) make_sandbox();
    plan_.is_compared = planned_runs_ > 1;
    plan_.seed = std::random_device()();
    plan_.tracks_extensions =
        plan_.tracks_extensions || std::ranges::any_of(claims_, &Claim::is_tied_by_heap);
  }

  void verify() {
    announce();
    runner::Plan watching = plan_;
    watching.claims = claims_;
    watching.explains_peak = std::ranges::any_of(
        claims_, [](const Claim& claim) { return claim.impact == Impact::Bounded && !claim.is_native(); });
    const runner::Recording baseline = record(watching, "as it is");
    if (sandbox_ && !options_.allows_network) refuse_fixes_if_online(*sandbox_);
    for (const Claim* claim : fixable_) {
      if (runner::is_worth_a_fix_run(*claim, baseline.job))
        fix_runs_[claim->number] = try_fix(report_.findings[claim->number]);
    }
    for (const Claim& claim : claims_)
      report_.verdicts.push_back(runner::verdict_on(claim, claims_, baseline, fix_runs_[claim.number]));
    report_.baseline = {baseline.job, options_.command, baseline.outcome, baseline.has_failed()};
    advise(report_.baseline->job);
    report_.growths = find_unexplained_growth(report_);
    try_advice(baseline);
    confirm_by_holders(report_);
    report_.runs = runs_;
  }

  bool was_interrupted() const { return was_interrupted_; }

 private:
  void make_sandbox() {
    try {
      sandbox_.emplace();
    } catch (const runner::RunError& error) {
      refuse_fixes(
          fmt::format("this machine cannot keep a second run from changing your files: {}; use Linux 5.11 or "
                      "later with user namespaces, and in a container allow `unshare` and `mount`",
                      error.what()));
      planned_runs_ = 1;
    }
  }

  void refuse_fixes_if_online(const runner::Sandbox& sandbox) {
    if (const std::optional<std::string> service = sandbox.outside_service()) {
      refuse_fixes(
          fmt::format("the command connected to {}, and what a second run sends there cannot be undone; "
                      "run it offline, or pass --allow-network",
                      *service));
    }
  }

  void refuse_fixes(const std::string& reason) {
    why_no_fixes_ = reason;
    // Otherwise there may be nothing to test, and if there is, the report says why it was not.
    if (!fixable_.empty()) warn("fixes are not tested: " + reason);
  }

  void announce() const {
    if (planned_runs_ == 1) {
      tell("the command will run once");
    } else {
      tell(
          fmt::format("the command will run at most {} times, with the same random seeds: as it is, then on "
                      "a private copy of your files with {}",
                      planned_runs_,
                      fixable_.empty() ? "a fix for any growth that is measured"
                                       : "each fix whose line ran, and with one for any other growth"));
    }
    if (planned_runs_ <= fixable_.size() && why_no_fixes_.empty())
      tell(fmt::format("some fixes may go untested; to test them all, pass --max-runs {}",
                       fixable_.size() + 2));
  }

  runner::Recording record(const runner::Plan& plan, const std::string& purpose) {
    runner::Setup setup = setup_;
    if (++runs_ > 1 && !setup.trace_folder.empty()) setup.trace_folder /= fmt::format("run-{}", runs_);
    if (!options_.is_quiet) tell(fmt::format("run {}: {}", runs_, purpose));
    runner::Recording recording = !sandbox_    ? runner::record(setup, plan)
                                  : runs_ == 1 ? sandbox_->record_first(setup, plan)
                                               : sandbox_->record_again(setup, plan);
    mention_outcome(recording, plan);
    was_interrupted_ = recording.outcome.was_interrupted;
    return recording;
  }

  runner::FixRun try_fix(const Finding& finding) {
    const std::vector<Edit>& edits = finding.fix.edits;
    const Location& flagged = finding.location;
    return try_edits({{real_path(report_, edits.front().location), edits}},
                     fmt::format("with the fix for {}:{}", report_.path_of(flagged),
                                 flagged.source->position(flagged.range.begin).line));
  }

  // One run has all the edits, since growth is gone only when each holder's is.
  void try_advice(const runner::Recording& baseline) {
    EditsByPath all;
    std::vector<UnexplainedGrowth*> edited;
    for (UnexplainedGrowth& growth : report_.growths) {
      const runner::Advice* advice = advice_of(growth);
      if (advice == nullptr || advice->edits.empty()) continue;
      std::vector<Edit>& edits =
          all[std::filesystem::weakly_canonical(advice->edits.front().location.source->path()).string()];
      if (add_apart(advice->edits, edits)) {
        edited.push_back(&growth);
      } else {
        growth.fix.untested = "it edits the same code as another fix; apply that one, and verify again";
      }
    }
    if (edited.empty()) return;
    const runner::FixRun run = try_edits(all, "with the fix for the growth");
    for (UnexplainedGrowth* growth : edited) {
      const auto& processes = baseline.job.processes;
      growth->fix = runner::verdict_on_growth(
          *std::ranges::find(processes, growth->process->trace, &runner::Process::trace), baseline, run);
    }
  }

  runner::FixRun try_edits(const EditsByPath& all, const std::string& purpose) {
    if (was_interrupted_) return {.why_not = "torchleak was interrupted"};
    if (!why_no_fixes_.empty()) return {.why_not = why_no_fixes_};
    if (!sandbox_ || runs_ >= planned_runs_) return {.why_not = "--max-runs was reached; raise it"};
    runner::Plan plan = plan_;
    for (const auto& [path, edits] : all) {
      try {
        plan.fixed_texts[path] = fixed_text({edits.front().location.source, edits});
      } catch (const FileError& error) {
        return {.why_not = fmt::format("its file cannot be fixed: {}", error.what())};
      }
      if (plan.step.path == path) plan.step.line = line_after(edits, plan.step.line);
    }
    try {
      sandbox_->require_all_originals();
      return {record(plan, purpose)};
    } catch (const runner::RunError& error) {
      refuse_fixes(fmt::format("a second run cannot start from the same files: {}", error.what()));
      return {.why_not = why_no_fixes_};
    }
  }

  Report& report_;
  const RunOptions& options_;
  runner::Setup setup_;
  runner::Plan plan_;
  std::vector<Claim> claims_;
  std::vector<runner::FixRun> fix_runs_;
  std::vector<const Claim*> fixable_;
  std::optional<runner::Sandbox> sandbox_;
  std::string why_no_fixes_;
  size_t planned_runs_ = 0;
  size_t runs_ = 0;
  bool was_interrupted_ = false;
};

// The findings must be about the torch that will run, and the packages that it will import.
void adopt_environment(CheckOptions& checking, const RunOptions& running) {
  checking.python_prefix = prefix_of_program(running.command.front());
  checking.running_torch = installed_torch_version(checking.python_prefix);
}

// A kernel compiles cells from messages, not from the file, so the agent cannot watch them.
void leave_out_notebooks(Report& report) {
  const size_t count = std::erase_if(report.findings, [](const Finding& finding) {
    return is_notebook_path(finding.location.source->path());
  });
  if (count > 0)
    warn(fmt::format("left out {} in notebooks; export one to a script to verify it",
                     runner::counted(count, "finding")));
}

void mention_other_torch(const Report& report) {
  if (!report.baseline) return;
  const std::string& version = report.baseline->job.processes.front().trace->torch;
  const std::optional<TorchVersion> ran = TorchVersion::parse(version);
  if (ran && *ran != report.torch_version) {
    warn(fmt::format("the code was checked for torch {}, but ran on {}; see --torch-version",
                     report.torch_version.text(), version));
  }
}

ExitStatus status_of(const Report& report, bool was_interrupted) {
  Ruling gravest = Ruling::NotReached;
  for (const runner::Verdict& verdict : report.verdicts)
    gravest = std::max(gravest, verdict.decisive().evidence.ruling);
  const runner::Status measured =
      report.baseline ? report.baseline->job.status() : runner::Status::Inconclusive;
  if (gravest == Ruling::Confirmed || measured == runner::Status::Growth) return ExitStatus::Findings;
  // With no finding, the growth is all that the run was to judge.
  if (report.findings.empty() && measured == runner::Status::Inconclusive) return ExitStatus::Failure;
  const bool has_failed = was_interrupted || (report.baseline && report.baseline->has_failed);
  return gravest == Ruling::Inconclusive || has_failed ? ExitStatus::Failure : ExitStatus::Clean;
}

}  // namespace

ExitStatus run_verify(CheckOptions checking, const RunOptions& running) {
  runner::Setup setup = setup_for(running);
  adopt_environment(checking, running);
  // The job takes far longer than the check, and its folder should stay as it is.
  checking.may_write_cache = false;
  Report report = check_projects(checking);
  leave_out_notebooks(report);
  Verifier verifier(report, running, std::move(setup));
  verifier.verify();
  mention_other_torch(report);
  publish_findings(report, running.format, running.output);
  if (!running.html.empty()) publish(format_html(report), running.html);
  return status_of(report, verifier.was_interrupted());
}

}  // namespace torchleak
