"""Runs the file that `entry.txt` names, and prints what each torch operation gave and which tensors lived.

It is the first file of a project for `execution.execute`, so it runs on real torch and is never imported.
"""

import contextlib
import gc
import io
import json
import runpy
import sys
from pathlib import Path

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

STAND_INS = ["mlflow", "rich", "runjournal", "torch.utils.tensorboard", "wandb"]
# Some programs never end.
MAX_OPERATIONS = 1500


class StandIn:
    """A logging library that accepts every call and keeps nothing."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments, **options):
        return self


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []
        self.storages = {}

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if len(self.operations) == MAX_OPERATIONS:
            sys.exit()
        result = operation(*arguments, **(options or {}))
        # Formatting a tensor reads it with these.
        if operation.__name__.startswith(("detach", "_local_scalar_dense")):
            return result
        self.storages = {key: born for key, born in self.storages.items() if not key.expired()}
        values = []
        for tensor in result if isinstance(result, tuple | list) else [result]:
            if isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided:
                self.storages.setdefault(StorageWeakRef(tensor.untyped_storage()), len(self.operations))
                is_defined = "empty" not in operation.__name__ and operation.__name__ != "set_.source_Storage"
                values.append((tuple(tensor.shape), tensor.sum().item() if is_defined else None))
        alive = f"{len(self.storages)} storages live, born at {hash(tuple(self.storages.values())):x}"
        self.operations.append(f"{operation} gives {values}; {alive}")
        return result


# The observer's tracer and its list of parameters would keep objects alive.
sys.settrace(None)
torch.nn.modules.module._global_parameter_registration_hooks.clear()
# When the collector runs depends on how many objects the edits add.
gc.disable()
sys.modules.update(dict.fromkeys(STAND_INS, StandIn()))
with (
    contextlib.redirect_stdout(io.StringIO()) as output,
    Recorder() as recorder,
    contextlib.suppress(SystemExit),
):
    runpy.run_path(Path("entry.txt").read_text(), run_name="__main__")
print(json.dumps({"operations": recorder.operations, "printed": output.getvalue().splitlines()}))
del output, recorder
