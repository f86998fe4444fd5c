"""Builds small programs on the driver's API, and runs them on its test double."""

import json
import textwrap

import pytest

PROGRAM = """\
#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
{includes}
#define OK(call) do {{ if ((call) != CUDA_SUCCESS) std::exit(3); }} while (false)
constexpr size_t MiB = 1 << 20;

void launch(const char* symbol = "_Z5scalePf") {{
  static CUmodule module = nullptr;
  if (module == nullptr) OK(cuModuleLoadData(&module, ""));
  CUfunction kernel;
  OK(cuModuleGetFunction(&kernel, module, symbol));
  OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}}
{functions}
int main() {{
  CUcontext context;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  CUdeviceptr block = 0;
{setup}
  for (int step = 0; step < {steps}; ++step) {{
{body}
    launch();
  }}
{ending}
}}
"""


class Programs:
    def __init__(self, project, cuda):
        self.project = project
        self.cuda = cuda
        self.source = ""

    def build(self, body="", setup="", ending="", functions="", steps=24, includes=(), flags=()):
        """Each step runs `body`, then launches `scale`."""
        parts = {"body": body, "setup": setup, "ending": ending, "functions": functions}
        self.source = PROGRAM.format(
            steps=steps,
            includes="\n".join(f"#include <{name}>" for name in includes),
            **{name: textwrap.dedent(text) for name, text in parts.items()},
        )
        path = self.project.write("program.cpp", self.source.encode())
        self.cuda.compile(path, self.project.root / "program", *flags)
        return self

    def line_of(self, text):
        (number,) = (number for number, line in enumerate(self.source.splitlines(), 1) if text in line)
        return number

    def run(self, *arguments, env=None, **double):
        environment = {**self.cuda.environment(**double), **(env or {})}
        return self.project.run(*arguments, "--", "./program", env=environment)

    def report(self, *arguments, **settings):
        result = self.run(*arguments, "--format", "json", **settings)
        assert result.stdout, result.stderr
        return {**json.loads(result.stdout), "result": result}

    def process(self, *options, exit_status=0, **settings):
        """What `run` says of the one process."""
        report = self.report("run", *options, **settings)
        assert report["command"]["exit_status"] == exit_status, report["result"].stderr
        (process,) = report["processes"]
        assert report["result"].returncode == ["no-growth", "growth", "inconclusive"].index(process["status"])
        return process

    def verdicts(self, *options, **settings):
        """What `verify` says, by the line of each finding."""
        report = self.report("verify", "--severity", "note", *options, **settings)
        return {finding["line"]: finding["verdict"] for finding in report["findings"]}


@pytest.fixture
def programs(project, cuda):
    return Programs(project, cuda)


@pytest.fixture
def jobs(jobs_in, cuda):
    jobs = jobs_in("torch")
    jobs.env |= cuda.environment(has_runtime=True)
    return jobs
