#include "app/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <utility>

#include "app/check_command.h"
#include "app/lsp/server_command.h"
#include "app/measure/compare_command.h"
#include "app/measure/run_command.h"
#include "app/measure/verify_command.h"
#include "app/output/destinations.h"
#include "app/output/terminal.h"
#include "app/project/files.h"
#include "app/rule_pages.h"
#include "app/version.h"

namespace torchleak {
namespace {

template <typename Enum, typename Target>
void add_choice(CLI::App& command, const std::string& name, Target& target,
                const std::vector<std::string>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& choice) {
    target = static_cast<Enum>(std::ranges::find(choices, choice) - choices.begin());
  };
  command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(choices))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

// With its `--no-` form, so that either can overrule the configuration.
void add_switch(CLI::App& command, const std::string& name, std::optional<bool>& target,
                const std::string& help) {
  command.add_flag_callback("--" + name, [&target] { target = true; }, help)->trigger_on_parse();
  command.add_flag_callback("--no-" + name, [&target] { target = false; })->trigger_on_parse()->group("");
}

// A comma inside a glob's braces separates nothing.
void add_items(const std::string& list, std::vector<std::string>& items) {
  std::string item;
  for (const char letter : list + ",") {
    if (letter != ',' || std::ranges::count(item, '{') > std::ranges::count(item, '}')) {
      item += letter;
    } else if (!item.empty()) {
      items.push_back(std::exchange(item, {}));
    }
  }
  if (!item.empty()) items.push_back(item.substr(0, item.size() - 1));
}

void add_list(CLI::App& command, const std::string& name, const std::string& type,
              std::vector<std::string>& target, const std::string& help) {
  const auto take = [&target](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) add_items(list, target);
  };
  command.add_option_function<std::vector<std::string>>(name, take, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void add_output_options(CLI::App& command, Format& format, std::string& output, bool has_findings) {
  std::vector<std::string> formats{"text", "concise", "json"};
  if (has_findings) formats.insert(formats.end(), {"sarif", "github"});
  add_choice<Format>(command, "--format", format, formats, "The form of the report (default: text)");
  command.add_option("--output", output, "Write the report to a file")->type_name("FILE");
}

void add_subjects(CLI::App& check, CheckOptions& options) {
  check.add_option("paths", options.paths, "Files and folders to report on (default: the current folder)")
      ->type_name("PATH");
  check.add_option("--package", options.packages, "Check an installed package, without importing it")
      ->type_name("NAME")
      ->allow_extra_args(false);
  check
      .add_option("--root", options.root,
                  "The project's root (default: the nearest folder with .git or a configuration)")
      ->type_name("DIR");
}

// What decides the findings, for `check`, `verify` and `server`.
void add_finding_options(CLI::App& check, CheckOptions& options) {
  CLI::Option* config =
      check.add_option("--config", options.config, "Use this configuration, not the project's")
          ->type_name("FILE");
  check.add_flag("--isolated", options.is_isolated, "Use no configuration")->excludes(config);
  add_list(check, "--select", "RULES", options.select,
           "Run only these rules: names or globs, separated by commas");
  add_list(check, "--ignore", "RULES", options.ignore, "Leave out these rules");
  add_list(check, "--exclude", "GLOBS", options.exclude, "Leave out these files and folders");
  add_switch(check, "force-exclude", options.forces_exclusion,
             "Leave out excluded files even if they are named");
  add_switch(check, "respect-gitignore", options.respects_gitignore,
             "Leave out what git ignores (the default; --no-respect-gitignore reads it)");
  CLI::Option* baseline =
      check.add_option("--baseline", options.baseline, "Show only findings that are not in this file")
          ->type_name("FILE");
  check.add_flag("--no-baseline", options.avoids_baseline, "Do not use the configured baseline")
      ->excludes(baseline);
  add_choice<Severity>(check, "--severity", options.least_severity, {"note", "warning", "error"},
                       "The least severity to show (default: warning)");
  check.add_option("--torch-version", options.torch_version, "The torch release that the code runs on")
      ->type_name("X.Y");
  check.add_option("--models", options.models, "Add the library models in a TOML file")
      ->type_name("FILE")
      ->allow_extra_args(false);
  check
      .add_option("--compile-commands", options.compile_commands,
                  "Take include paths and macros from this compile_commands.json")
      ->type_name("FILE");
  add_switch(check, "real-headers", options.real_headers,
             "Parse C++ with the real torch and CUDA headers, not the built-in stubs");
  check.add_option("--jobs", options.jobs, "Threads to use (default: one per core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024));
  check.add_flag("--no-cache", options.avoids_cache, "Neither read nor write the cache");
  check
      .add_option("--cache-dir", options.cache_folder,
                  "Keep the cache here (default: .torchleak_cache in the root)")
      ->type_name("DIR");
}

CLI::App& add_check(CLI::App& app, CheckOptions& options) {
  CLI::App& check = *app.add_subcommand("check", "Report likely leaks; never imports or runs the code");
  add_subjects(check, options);
  add_finding_options(check, options);
  add_output_options(check, options.format, options.output, true);
  check.add_flag("--fix", options.fix, "Apply the safe fixes");
  check.add_flag("--unsafe-fixes", options.unsafe_fixes,
                 "With --fix or --diff, include fixes that could change results");
  check.add_flag("--diff", options.diff, "Print the fixes as a patch, and change nothing");
  check.add_flag("--exit-zero", options.exit_zero, "Exit with 0 even if there are findings");
  check
      .add_option("--write-baseline", options.new_baseline,
                  "Record the findings in this file, and exit with 0")
      ->type_name("FILE")
      ->excludes("--fix", "--diff", "--baseline", "--output", "--format");
  check.footer(
      "Exit status: 0 nothing shown, 1 findings shown, 2 bad usage or configuration, or a named file "
      "unreadable.");
  return check;
}

CLI::App& add_server(CLI::App& app, CheckOptions& options) {
  CLI::App& server = *app.add_subcommand("server", "Serve an editor, by the Language Server Protocol");
  add_finding_options(server, options);
  server.add_flag("--stdio")->description("Use standard input and output, as it always does");
  return server;
}

CLI::App& add_measuring(CLI::App& app, const std::string& name, const std::string& help,
                        RunOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_output_options(command, options.format, options.output, name == "verify");
  command.add_option("--html", options.html, "Also write a self-contained page with charts")
      ->type_name("FILE");
  return command;
}

void add_running_options(CLI::App& command, RunOptions& options) {
  CLI::Option* line =
      command.add_option("--step", options.step, "Count a step whenever this line is reached")
          ->type_name("FILE:LINE");
  CLI::Option* kernel = command.add_option("--step-kernel", options.step_kernel,
                                           "Count a step at each launch of this CUDA kernel");
  CLI::Option* range =
      command.add_option("--step-range", options.step_range, "Count a step whenever this NVTX range begins");
  CLI::Option* no_cupti =
      command.add_flag("--no-cupti", options.avoids_cupti,
                       "Do not use CUPTI, CUDA's tracing library; on a GPU, see only torch's tensors");
  const CLI::Validator is_given([](std::string& name) { return name.empty() ? "the name is empty" : ""; },
                                "");
  kernel->type_name("NAME")->check(is_given)->excludes(line, no_cupti);
  range->type_name("NAME")->check(is_given)->excludes(line, kernel, no_cupti);
  command.add_option("--steps", options.max_steps, "Stop the job after this many steps, at least 4")
      ->type_name("N")
      ->check(CLI::Range(4, 1'000'000'000).description(""));
  command.add_option("--trace-dir", options.trace_folder, "Keep the traces in this folder")->type_name("DIR");
  command.add_flag("--native", options.tracks_extensions,
                   "Also trace the host memory that C and C++ extensions allocate");
  command.add_flag("--quiet", options.is_quiet, "Show no progress or early warnings while the job runs");
}

CLI::App& add_run(CLI::App& app, RunOptions& options) {
  CLI::App& run = add_measuring(
      app, "run", "Run a program, and report whether memory grows, which lines allocate it and what keeps it",
      options);
  add_running_options(run, options);
  run.add_flag("--peak", options.explains_peak,
               "Explain the peak: what is live, who holds it, what is never read again");
  // A command that lacks its `--` then gets a message that says so.
  run.prefix_command(options.command.empty());
  run.footer(
      "The command follows `--`: torchleak run -- python train.py\nExit status: 0 no growth, 1 growth, 2 "
      "no growth found, but inconclusive or the command failed.");
  return run;
}

CLI::App& add_verify(CLI::App& app, CheckOptions& checking, RunOptions& running) {
  CLI::App& verify = add_measuring(
      app, "verify", "Confirm or refute the findings by running the program, and test their fixes", running);
  add_subjects(verify, checking);
  add_finding_options(verify, checking);
  add_running_options(verify, running);
  verify.add_option("--max-runs", running.max_runs, "Run the command at most this many times (default: 10)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  verify.add_flag(
      "--allow-network", running.allows_network,
      "Test fixes even if the command talks to a service, which then gets its requests again from every run");
  verify.footer(
      "The command follows `--`: torchleak verify src -- python train.py\n"
      "Exit status: 1 a finding is confirmed or the job grows; else 2 the result is inconclusive or the "
      "command failed; else 0.");
  return verify;
}

CLI::App& add_report(CLI::App& app, RunOptions& options, std::string& before_folder) {
  CLI::App& report = add_measuring(
      app, "report", "Report on traces that --trace-dir kept, from earlier runs or other nodes", options);
  report.add_option("dir", options.trace_folder, "The folder that holds the traces")
      ->type_name("DIR")
      ->required();
  report.add_option("--compare", before_folder, "Show what changed since the run in this folder")
      ->type_name("DIR");
  report.footer(
      "Exit status: 0 no growth, 1 growth, 2 inconclusive. With --compare: 0 no worse, 1 worse, 2 "
      "inconclusive.");
  return report;
}

// Takes the user's command off the arguments, so that its options are not read as torchleak's.
std::vector<std::string> take_command(int& argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const auto separator = std::ranges::find(words, "--");
  if (separator == words.end() || (words[1] != "run" && words[1] != "verify")) return {};
  argc = static_cast<int>(separator - words.begin());
  return {separator + 1, words.end()};
}

// Last first, as CLI11 wants them. It would read a folder named `[a]` as a list that holds `a`.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> words;
  for (int index = argc - 1; index > 0; --index) {
    const std::string word = argv[index];
    words.push_back(word.starts_with('[') && word.ends_with(']') && is_present(word) ? "./" + word : word);
  }
  return words;
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Finds memory leaks in PyTorch code, and proves them by running it.", "torchleak");
  app.set_version_flag("--version", "torchleak " + std::string(version()));
  app.require_subcommand(0, 1);
  CheckOptions options;
  RunOptions running{.command = take_command(argc, argv)};
  const CLI::App& check = add_check(app, options);
  const CLI::App& server = add_server(app, options);
  std::string rule;
  CLI::App& explain = *app.add_subcommand("explain", "Show a rule's page, or the list of rules");
  explain.add_option("rule", rule, "The rule's name")->type_name("RULE");
  const CLI::App& measure = add_run(app, running);
  const CLI::App& verify = add_verify(app, options, running);
  std::string before_folder;
  const CLI::App& report = add_report(app, running, before_folder);
  try {
    app.parse(arguments_of(argc, argv));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw UsageError(std::string(error.what()) + "; see --help");
    app.exit(error);
    return ExitStatus::Clean;
  }
  require_safe_destinations(options, running);
  if (check.parsed()) return run_check(options);
  if (server.parsed()) lsp::serve(options);
  if (measure.parsed()) return run_and_judge(running);
  if (verify.parsed()) return run_verify(options, running);
  if (report.count("--compare") > 0) return compare_traces(running, before_folder);
  if (report.parsed()) return judge_traces(running);
  if (!explain.parsed()) {
    std::cerr << app.help();
    return ExitStatus::Failure;
  }
  std::cout << (rule.empty() ? rule_list() : std::string(rule_page(rule)));
  return ExitStatus::Clean;
}

}  // namespace

std::string_view version() { return TORCHLEAK_VERSION; }

int run_command_line(int argc, char** argv) noexcept {
  try {
    const ExitStatus status = run(argc, argv);
    if (!std::cout.flush()) throw UsageError("cannot write to standard output");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    std::cerr << "torchleak: error: " << printable(error.what()) << '\n';
    return static_cast<int>(ExitStatus::Failure);
  }
}

}  // namespace torchleak
