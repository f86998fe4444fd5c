"""Mechanisms that register something on each step: a hook, or an entry of a cache."""

from generator.draft import Draft, Snippet, Step, code, fill
from generator.sources import Source
from generator.tasks import Task

CHECK = "def check_finite(module, inputs, output):\n    assert not torch.isnan(output).any()"
CLIP = "def clip(grad):\n    return grad.clamp(-1, 1)"
MODULE_HOOKS = {
    "forward hook": Snippet("LAYER.register_forward_hook(check_finite)", CHECK),
    "pre-hook": Snippet("LAYER.register_forward_pre_hook(lambda module, inputs: (inputs[0] * 0.99,))"),
    "closure over the batch": Snippet(
        "LAYER.register_forward_hook(lambda module, inputs, h: h + 0.01 * y.mean())"
    ),
    "in a helper": Snippet(
        "watch(LAYER)",
        f"{CHECK}\n\n\ndef watch(layer):\n    return layer.register_forward_hook(check_finite)",
    ),
    "in a constructor": Snippet(
        "Probe(LAYER)",
        code("""
            class Probe:
                def __init__(self, layer):
                    self.shape = None
                    self.handle = layer.register_forward_hook(self.observe)

                def observe(self, module, inputs, output):
                    self.shape = output.shape

                def remove(self):
                    self.handle.remove()
        """),
    ),
}
WEIGHT_HOOKS = {"gradient hook": Snippet("WEIGHT.register_hook(clip)", CLIP)}
LIFETIMES = {
    "handle dropped": Snippet("REGISTER\nFORWARD"),
    "handle unused": Snippet("handle = REGISTER\nFORWARD"),
    "handles listed": Snippet("$handles.append(REGISTER)\nFORWARD", setup="$handles = []"),
    "handle overwritten": Snippet("$handle = REGISTER\nFORWARD", setup="$handle = None"),
    "removed": Snippet("handle = REGISTER\nFORWARD\nhandle.remove()"),
    "removed in finally": Snippet("handle = REGISTER\ntry:\n    FORWARD\nfinally:\n    handle.remove()"),
    "removed by an ExitStack": Snippet(
        "with contextlib.ExitStack() as stack:\n    stack.callback(REGISTER.remove)\n    FORWARD"
    ),
    "replaced": Snippet(
        "if $handle is not None:\n    $handle.remove()\n$handle = REGISTER\nFORWARD", setup="$handle = None"
    ),
    "behind a flag": Snippet(
        "if not $hooked:\n    REGISTER\n    $hooked = True\nFORWARD", setup="$hooked = False"
    ),
    "on the first step": Snippet("if step == 0:\n    REGISTER\nFORWARD"),
}


def register_hooks(draft: Draft, task: Task, source: Source) -> Step:
    hooks = dict(MODULE_HOOKS)
    if task.trains:
        hooks |= WEIGHT_HOOKS | {"on the output": Snippet("out.register_hook(clip)", CLIP)}
    register = draft.use(draft.choices.part("hook", hooks), LAYER=source.layer, WEIGHT=source.weight)
    if register.startswith("out."):
        return Step(before_loss=register)
    lifetime = draft.use(draft.choices.part("lifetime", LIFETIMES, 0.3))
    return Step(around_forward=fill(lifetime, REGISTER=register))


CACHES = {"cache": "@functools.cache", "lru_cache": "@functools.lru_cache(maxsize=None)"}
CACHED = {
    "by tensor": Snippet("print(spread(out))", "CACHE\ndef spread(batch):\n    return batch.std().item()"),
    "by size": Snippet(
        "out = out * ramp(out.size(1))", "CACHE\ndef ramp(size):\n    return torch.linspace(0, 1, size)"
    ),
}


def fill_cache(draft: Draft, task: Task, source: Source) -> Step:
    cached = draft.choices.part("cached", CACHED)
    return Step(before_loss=draft.use(cached, CACHE=draft.choices.part("cache", CACHES)))
