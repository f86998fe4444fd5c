"""A program with no Python takes its steps from a kernel, an NVTX range or an allocation site."""

import pytest

LEAK = "OK(cuMemAlloc(&block, 4096));"
SCRATCH = "OK(cuMemAlloc(&block, 4096)); OK(cuMemFree(block));"
LAYERS = "for (int layer = 0; layer < 50; ++layer) { OK(cuMemAlloc(&block, MiB)); %s }"


def test_the_outermost_repetition_is_the_step(programs):
    body = f'{LEAK}\nfor (int layer = 0; layer < 7; ++layer) {{ launch("inner"); }}'
    process = programs.build(body).process()
    assert (process["steps"], process["bytes_per_step"]) == (24, 4096)
    line = programs.line_of(LEAK)
    assert process["clock"] == {"kind": "allocation", "path": "program.cpp", "line": line}


@pytest.mark.parametrize("initializing", ["", 'launch("fill");'])
def test_building_a_model_is_no_leak(programs, initializing):
    process = programs.build('launch("a"); launch("b");', LAYERS % initializing, steps=60).process()
    assert (process["status"], process["clock"]["kind"], process["steps"]) == ("no-growth", "kernel", 60)


def test_set_up_that_outweighs_the_rest_is_not_judged_either_way(programs):
    process = programs.build("", LAYERS % 'launch("fill");', steps=10).process()
    assert process["status"] == "inconclusive"
    assert "may have been set-up" in process["reason"]


def test_set_up_alone_is_no_step(programs):
    setup = "CUdeviceptr all[9]; for (auto& one : all) OK(cuMemAlloc(&one, MiB));"
    process = programs.build("", setup, "for (auto one : all) OK(cuMemFree(one));", steps=1).process()
    assert process["status"] == "inconclusive"
    assert "--step-kernel" in process["reason"]


@pytest.mark.parametrize(
    ("body", "rate"),
    [
        pytest.param("if (step % 10 == 0) " + LEAK, 410, id="rare-leak"),
        pytest.param("if (step < 8) " + LEAK, 0, id="cache-fills"),
        pytest.param(
            "OK(cuMemAlloc(&kept[step % 25], MiB));"
            "if (step % 25 == 24) for (auto one : kept) cuMemFree(one);",
            0,
            id="emptied-each-epoch",
        ),
        pytest.param(
            "if (step == 3) cuMemAlloc(&block, MiB);\nif (step == 80) cuMemAlloc(&block, MiB);\n"
            "if (step == 140) cuMemAlloc(&block, MiB);",
            0,
            id="late-set-up",
        ),
    ],
)
def test_trends(programs, body, rate):
    process = programs.build(body, "CUdeviceptr kept[25];", steps=200).process("--step-kernel", "scale")
    assert process["status"] == ("growth" if rate else "no-growth")
    assert process["bytes_per_step"] == pytest.approx(rate, rel=0.1)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN3ops6updateIfEEvPT_i", "update"),
        ("_ZN3ops6updateIfEEvPT_i", "ops::update"),
        ("_ZN3ops6updateIfEEvPT_i", "_ZN3ops6updateIfEEvPT_i"),
        ("_ZN12_GLOBAL__N_16updateEPf", "update"),
        ("adam_update_f32", "adam_*"),
    ],
)
def test_a_named_kernel(programs, symbol, name):
    body = f'{LEAK} launch("update_bias"); if (step % 2) launch("{symbol}");'
    process = programs.build(body).process("--step-kernel", name)
    assert (process["steps"], process["bytes_per_step"], process["clock"]["kind"]) == (12, 8192, "kernel")


@pytest.mark.parametrize(
    "begin",
    [
        'nvtxRangePushA("step 1");',
        'nvtxRangeStartW(L"step 1");',
        """
        static auto domain = nvtxDomainCreateA("mine");
        nvtxEventAttributes_t range{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
        range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        range.message.registered = nvtxDomainRegisterStringA(domain, "step 1");
        nvtxDomainRangePushEx(domain, &range);
        """,
    ],
)
def test_a_named_range(programs, begin):
    body = f'{LEAK} nvtxRangePushA("other"); nvtxRangePop(); if (step % 3 == 0) {{ {begin} }}'
    process = programs.build(body, includes=["nvtx3/nvToolsExt.h"]).process("--step-range", "step *")
    assert (process["steps"], process["bytes_per_step"], process["clock"]["kind"]) == (8, 12288, "range")


def test_a_name_that_never_comes(programs):
    programs.build(LEAK)
    reason = programs.process("--step-kernel", "scael")["reason"]
    assert reason == "no kernel named `scael` was launched; the program launched `scale`"
    assert programs.process("--step-range", "step")["reason"] == "no NVTX range named `step` began"


def test_the_trace_grows_with_the_logarithm_of_the_steps(programs):
    process = programs.build(SCRATCH, steps=50_000).process("--trace-dir", "traces")
    assert (process["status"], process["steps"]) == ("no-growth", 50_000)
    assert (programs.project.root / "traces" / process["trace"]).stat().st_size < 100_000


@pytest.mark.parametrize(
    "options",
    [["--step-kernel", ""], ["--step-kernel", "a", "--step-range", "b"], ["--step-range", "a", "--no-cupti"]],
)
def test_bad_usage(project, options):
    result = project.run("run", *options, "--", "true")
    assert (result.returncode, result.stdout) == (2, "")
    assert options[0] in result.stderr
