#include "app/command_line.h"

int main(int argc, char** argv) { return torchleak::run_command_line(argc, argv); }
