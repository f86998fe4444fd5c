"""Checks the Python package on tensors of the GPU, with CUDA started first. It runs on the doubles too."""

import linecache
import sys

import torch
import torchleak

model = torch.nn.Linear(16, 16).cuda()
kept, registry = [], []


def block():
    return torch.empty(1 << 16, device="cuda")


def report_on(step):
    try:
        return torchleak.assert_no_growth(step, steps=8)
    except torchleak.LeakError as error:
        return error.report


def registered():
    layer = torch.nn.Linear(256, 256).cuda()
    registry.append(layer.state_dict())
    return layer


def check_growth():
    clean = report_on(lambda: model(torch.rand(4096, 16, device="cuda")).sum().backward())
    assert clean.status == "no-growth", str(clean)
    assert "the rest of the GPU was not measured" in clean.reason, str(clean)
    replaced = report_on(lambda: (earlier.pop(0), earlier.append(block())))
    assert replaced.status == "no-growth", str(replaced)
    for make in (lambda: torch.empty(1 << 16, pin_memory=True), torch.cuda.Event, block):
        leaky = report_on(lambda make=make: kept.append(make()))
        assert [holder.chain for holder in leaky.holders] == ["kept[*]"], str(leaky)
    assert leaky.json["processes"][0]["gpu"]["tensors"]["bytes_per_step"] == 1 << 18, leaky.json
    assert "torch.empty" in linecache.getline(__file__, leaky.allocations[0].line), str(leaky)


def check_release_and_peak():
    torchleak.assert_freed(lambda: torch.nn.Linear(256, 256).cuda())
    message = ""
    try:
        torchleak.assert_freed(registered)
    except torchleak.LeakError as error:
        message = str(error)
    assert "257 KiB  registry[0][*]" in message, message
    assert "on the GPU" in message, message
    with torchleak.watch() as report:
        torch.empty(1 << 20, device="cuda")
    assert report.peak_bytes == 4 << 20, str(report)


earlier = [block() for _ in range(16)]
if sys.argv[1:] == ["leak"]:
    sys.exit(report_on(lambda: kept.append(block())).status)
check_growth()
check_release_and_peak()
print("checked")
