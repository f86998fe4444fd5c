"""Mechanisms that put a value into a holder, from the step or from a hook, and then read and reset it."""

from generator.containers import Container, choose_container
from generator.draft import EVERY_PERIOD, Draft, Step, block, fill, lines
from generator.owners import Access, choose_owner, deliver
from generator.sources import Source
from generator.tasks import Backward, Task
from generator.values import OUTPUT_TAPS, Kind, Value, choose_value, step_taps

TENSOR_MEANS = {
    "stack": "torch.stack(values).mean()",
    "sum": "(sum(values) / len(values)).mean()",
    "generator": "sum(item.mean() for item in values) / len(values)",
    "reduce": "functools.reduce(torch.add, values).mean() / len(values)",
    "accumulate": "list(itertools.accumulate(values))[-1].mean() / len(values)",
}
# The parameters of the hook, how it finds its tensor, and how it is registered.
FORWARD_HOOKS = {
    "forward": ("module, inputs, out", "", "LAYER.register_forward_hook($capture)"),
    "forward, handle kept": ("module, inputs, out", "", "$handle = LAYER.register_forward_hook($capture)"),
    "forward, by a lambda": ("out", "", "LAYER.register_forward_hook(lambda _, args, out: $capture(out))"),
    "forward, by a partial": (
        "name, module, inputs, out",
        "",
        'LAYER.register_forward_hook(functools.partial($capture, "features"))',
    ),
    "forward pre-hook": ("module, inputs", "out = inputs[0]", "LAYER.register_forward_pre_hook($capture)"),
}
BACKWARD_HOOKS = {
    "backward": (
        "module, grad_input, grad_output",
        "out = grad_output[0]",
        "LAYER.register_full_backward_hook($capture)",
    )
}


def collect_in_step(draft: Draft, task: Task, source: Source) -> Step:
    value = choose_value(draft, step_taps(task, source), task.trains_on_kept)
    step, access = hold(draft, task, value, sees_step=True)
    step.keep = deliver(draft, access, value.expression)
    return step


def collect_in_hook(draft: Draft, task: Task, source: Source) -> Step:
    hooks = FORWARD_HOOKS | (BACKWARD_HOOKS if task.backward is Backward.EACH_STEP else {})
    parameters, find_tensor, register = draft.choices.part("hook", hooks, 0.35)
    value = choose_value(draft, OUTPUT_TAPS, task.trains_on_kept)
    step, access = hold(draft, task, value, sees_step=False)
    draft.routine("capture", parameters, lines(find_tensor, deliver(draft, access, value.expression)))
    draft.wiring.append(fill(register, LAYER=source.layer))
    return step


def hold(draft: Draft, task: Task, value: Value, sees_step: bool) -> tuple[Step, Access]:
    container = choose_container(draft, value, sees_step)
    if task.backward is Backward.EACH_WINDOW:
        # A second backward through a window would raise.
        when = "every few steps"
    elif task.backward is Backward.AFTER_LOOP:
        when = "never"
    else:
        when = draft.choices.name("reset", ["never", "each step", "every few steps", "after the loop"], 0.7)

    resets = {"rebind": f"HOLDER = {container.empty}"}
    if when != "never":
        partial = ("pop one", "zero_") if task.trains_on_kept else ()
        resets |= {name: reset for name, reset in container.resets.items() if name not in partial}
    access = choose_owner(draft, container, draft.choices.part("reset by", resets))

    step = Step()
    if task.trains_on_kept:
        step.objective = add_to_loss(draft, container, access)
    else:
        consume(draft, step, container, value, access)
    if when == "each step":
        step.release = access.reset
    elif when == "every few steps":
        step.release = block(EVERY_PERIOD, access.reset)
    elif when == "after the loop":
        step.after_loop = lines(step.after_loop, access.reset)
    return step, access


def add_to_loss(draft: Draft, container: Container, access: Access) -> str:
    if not container.entries:
        return f"loss = loss + torch.as_tensor({access.read}).mean()"
    return lines(f"values = {access.read}", f"loss = loss + {draft.choices.part('mean', TENSOR_MEANS)}")


def consume(draft: Draft, step: Step, container: Container, value: Value, access: Access) -> None:
    consumer = draft.choices.name("consumer", ["none", "logging", "mean at the end", "saved at the end"], 0.3)
    if consumer == "saved at the end":
        step.after_loop = f'torch.save({access.read}, "results.pt")'
    elif consumer != "none":
        show = 'logging.info("mean %s", SHOWN)' if consumer == "logging" else 'print("mean", SHOWN)'
        if container.entries:
            is_tensor = value.kind is Kind.TENSOR
            mean = draft.choices.part("mean", TENSOR_MEANS) if is_tensor else "np.mean(values)"
            report = lines(f"values = {access.read}", block("if values", fill(show, SHOWN=mean)))
        else:
            report = fill(show, SHOWN=f"{access.read} / $steps")
        if consumer == "logging":
            step.report = block(EVERY_PERIOD, report)
        else:
            step.after_loop = report
