// Parses the arguments, runs the command, and turns failures into messages and exit statuses.
#pragma once

namespace torchleak {

int run_command_line(int argc, char** argv) noexcept;

}  // namespace torchleak
