"""Mechanisms whose state is computed from its own last value: recurrent cells and running statistics."""

from dataclasses import dataclass

from generator.draft import EVERY_PERIOD, Draft, Snippet, Step, block, code, fill
from generator.sources import Source
from generator.tasks import Backward, Task


@dataclass(frozen=True)
class Cell:
    advance: str
    module: str = ""
    start: str = "torch.zeros(4, 8)"
    is_pair: bool = False
    state: str = "$hidden"
    definition: str = ""


STATEFUL = code("""
    class Memory(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = nn.GRUCell(8, 8)
            self.hidden = None

        def forward(self, x):
            self.hidden = self.cell(x, self.hidden)
            return self.hidden
""")
CELLS = {
    "arithmetic": Cell("$hidden = torch.tanh(out + $hidden)\nout = $hidden"),
    "GRUCell": Cell("$hidden = $cell(out, $hidden)\nout = $hidden", "nn.GRUCell(8, 8)"),
    "LSTMCell": Cell(
        "$hidden = $cell(out, $hidden)\nout = $hidden[0]",
        "nn.LSTMCell(8, 8)",
        "(torch.zeros(4, 8), torch.zeros(4, 8))",
        is_pair=True,
    ),
    "RNN": Cell("out, $hidden = $cell(out, $hidden)", "nn.RNN(8, 8)", "torch.zeros(1, 8)"),
    "module with memory": Cell("out = $cell(out)", "Memory()", state="$cell.hidden", definition=STATEFUL),
}
REPACKAGE = code("""
    def repackage(state):
        if isinstance(state, torch.Tensor):
            return state.detach()
        return tuple(repackage(part) for part in state)
""")
CUTS = {
    "detach": Snippet("PART.detach()"),
    "data": Snippet("PART.data"),
    "zeros_like": Snippet("torch.zeros_like(PART)"),
    "helper": Snippet("repackage(PART)", REPACKAGE),
}
# With these, a second backward would raise.
MISTAKEN_CUTS = {"clone": Snippet("PART.clone()"), "times zero": Snippet("PART * 0")}


def carry_hidden_state(draft: Draft, task: Task, source: Source) -> Step:
    cell = draft.choices.part("cell", CELLS)
    draft.model_definitions.append(cell.definition)
    if cell.module:
        draft.model_setup.append(f"$cell = {cell.module}")
        draft.modules.append("$cell")
        if "$optimizer" in task.update:
            draft.model_setup.append('$optimizer.add_param_group({"params": $cell.parameters()})')
    draft.setup.append(f"{cell.state} = {cell.start}")
    step = Step(before_loss=cell.advance)

    may_chain = not task.trains or task.retains_graph
    if may_chain:
        when = draft.choices.name("cut", ["never", "each step", "every few steps"], 0.6)
    elif task.backward is Backward.AFTER_LOOP:
        when = "never"
    else:
        when = "each step" if task.backward is Backward.EACH_STEP else "every few steps"
    if when != "never":
        cut = draft.use(draft.choices.part("cut by", CUTS | (MISTAKEN_CUTS if may_chain else {})))
        if cell.is_pair:
            statement = f"{cell.state} = tuple({fill(cut, PART='part')} for part in {cell.state})"
        else:
            statement = f"{cell.state} = {fill(cut, PART=cell.state)}"
        step.release = statement if when == "each step" else block(EVERY_PERIOD, statement)
    return step


TRACKER = code("""
    class Tracker(nn.Module):
        def __init__(self, momentum=0.1):
            super().__init__()
            self.momentum = momentum
            self.register_buffer("running", torch.zeros(8))

        def forward(self, x):
            UPDATE
            return x
""")
UPDATES = {
    "rebind": "self.running = (1 - self.momentum) * self.running + self.momentum * VALUE",
    "+=": "self.running += self.momentum * (VALUE - self.running)",
    "mul_ and add_": "self.running.mul_(1 - self.momentum).add_(self.momentum * VALUE)",
    "lerp_": "self.running.lerp_(VALUE, self.momentum)",
    "copy_": "self.running.copy_(VALUE)",
    "slice": "self.running[:] = VALUE",
    "data": "self.running.data = (1 - self.momentum) * self.running.data + self.momentum * VALUE",
    "detached past": "self.running = (1 - self.momentum) * self.running.detach() + self.momentum * VALUE",
    "overwrite": "self.running = VALUE",
}
STATISTICS = {"mean": "x.mean(dim=0)", "variance": "x.var(dim=0)", "detached mean": "x.detach().mean(dim=0)"}
GUARDS = {"none": "", "training": "if self.training", "no_grad": "with torch.no_grad()"}


def carry_statistic(draft: Draft, task: Task, source: Source) -> Step:
    statistic = draft.choices.part("statistic", STATISTICS, 0.6)
    update = fill(draft.choices.part("update", UPDATES), VALUE=statistic)
    guard = draft.choices.part("guard", GUARDS, 0.55)
    draft.model_definitions.append(fill(TRACKER, UPDATE=block(guard, update) if guard else update))
    draft.model_setup.append("$tracker = Tracker()")
    draft.modules.append("$tracker")
    shown = draft.choices.part("consumer", {"none": "", "mean at the end": "print($tracker.running.mean())"})
    return Step(before_loss="out = $tracker(out)", after_loop=shown)
