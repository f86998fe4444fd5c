#include "app/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "app/check_command.h"
#include "app/output/terminal.h"
#include "app/rule_pages.h"

namespace torchleak {
namespace {

template <typename Enum>
void add_choice(CLI::App& command, const std::string& name, Enum& target,
                const std::vector<std::string>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& choice) {
    target = static_cast<Enum>(std::ranges::find(choices, choice) - choices.begin());
  };
  command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(choices))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void add_check_options(CLI::App& check, CheckOptions& options) {
  check.add_option("paths", options.paths, "Files and folders to report on (default: the current folder)")
      ->type_name("PATH");
  check.add_option("--package", options.packages, "Check an installed package, without importing it")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_choice(check, "--format", options.format, {"text", "concise", "json"},
             "The form of the report (default: text)");
  check.add_option("--output", options.output, "Write the report to a file")->type_name("FILE");
  check.add_option("--select", options.select, "Run only these rules: names or globs, separated by commas")
      ->type_name("RULES")
      ->delimiter(',')
      ->allow_extra_args(false);
  check.add_option("--ignore", options.ignore, "Leave out these rules")
      ->type_name("RULES")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice(check, "--severity", options.least_severity, {"note", "warning", "error"},
             "The least severity to show (default: warning)");
  check.add_option("--torch-version", options.torch_version, "The torch release that the code runs on")
      ->type_name("X.Y");
  check.add_option("--root", options.root, "The project's root (default: the nearest folder with .git)")
      ->type_name("DIR");
  check.add_option("--models", options.models, "Add the library models in a TOML file")
      ->type_name("FILE")
      ->allow_extra_args(false);
  check
      .add_option("--compile-commands", options.compile_commands,
                  "Take include paths and macros from this compile_commands.json")
      ->type_name("FILE");
  check.add_flag("--real-headers", options.real_headers,
                 "Parse C++ with the real torch and CUDA headers, not the built-in stubs");
  check.add_option("--jobs", options.jobs, "Threads to use (default: one per core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024));
  check.add_flag("--fix", options.fix, "Apply the safe fixes");
  check.add_flag("--unsafe-fixes", options.unsafe_fixes,
                 "With --fix or --diff, include fixes that could change results");
  check.add_flag("--diff", options.diff, "Print the fixes as a patch, and change nothing");
  check.add_flag("--exit-zero", options.exit_zero, "Exit with 0 even if there are findings");
  check.add_flag("--no-cache")->description("Do not use a cache (there is none yet)");
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Finds memory leaks in PyTorch code without running it.", "torchleak");
  app.set_version_flag("--version", "torchleak " TORCHLEAK_VERSION);
  app.require_subcommand(0, 1);
  CheckOptions options;
  CLI::App& check = *app.add_subcommand("check", "Report likely leaks; never imports or runs the code");
  add_check_options(check, options);
  check.footer("Exit status: 0 nothing shown, 1 findings shown, 2 bad usage or a named file unreadable.");
  std::string rule;
  CLI::App& explain = *app.add_subcommand("explain", "Show a rule's page, or the list of rules");
  explain.add_option("rule", rule, "The rule's name")->type_name("RULE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw UsageError(std::string(error.what()) + "; see --help");
    app.exit(error);
    return ExitStatus::Clean;
  }
  if (check.parsed()) return run_check(options);
  if (!explain.parsed()) {
    std::cerr << app.help();
    return ExitStatus::Failure;
  }
  std::cout << (rule.empty() ? rule_list() : std::string(rule_page(rule)));
  return ExitStatus::Clean;
}

}  // namespace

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
