"""The loop that repeats a step. Each pass takes one batch, from `torch.randn` or from a DataLoader."""

from generator.draft import Draft, Snippet, block, code, fill, lines, within
from generator.tasks import GradientMode

BATCH = "x, y = torch.randn(4, 8), torch.rand(4, 8)"
STREAM = "def stream():\n    while True:\n        yield torch.randn(4, 8), torch.rand(4, 8)"
LOADER = code("""
    def make_loader(steps):
        dataset = TensorDataset(torch.rand(4 * steps, 8), torch.rand(4 * steps, 8))
        return DataLoader(dataset, batch_size=4)
""")
OVER_LOADER = "for step, (x, y) in enumerate($loader):\n    BODY"
LOOPS = {
    "range": Snippet(f"for step in range($steps):\n    {BATCH}\n    BODY"),
    "while": Snippet(f"step = 0\nwhile step < $steps:\n    {BATCH}\n    BODY\n    step += 1"),
    "DataLoader": Snippet(OVER_LOADER, LOADER, "$loader = make_loader($steps)"),
    "epochs": Snippet(block("for epoch in range(2)", OVER_LOADER), LOADER, "$loader = make_loader($steps)"),
    "islice": Snippet("for step, (x, y) in enumerate(itertools.islice(stream(), $steps)):\n    BODY", STREAM),
    "zip": Snippet("for step, (x, y) in zip(range($steps), stream()):\n    BODY", STREAM),
    "endless with a break": Snippet(
        "for step, (x, y) in enumerate(stream()):\n    BODY\n    if step + 1 >= $steps:\n        break",
        STREAM,
    ),
}
DRIVE = block("def drive(steps, on_batch)", block("for step in range(steps)", BATCH, "on_batch(step, x, y)"))


def repeat(draft: Draft, mode: GradientMode, forward: str, rest: str, exports_loss: bool) -> str:
    """`exports_loss` says that the code after the loop reads the last `loss`."""
    forms = ["inline", "function", "callback", "generator of outputs"]
    if mode.step_decorator:
        forms = ["function", "callback"]
    elif exports_loss:
        forms = ["inline", "function", "generator of outputs"]
    form = draft.choices.name("step", forms, 0.5)

    body = within(mode.around_step, forward, rest)
    if form == "callback":
        draft.helpers.append(DRIVE)
        return f"drive($steps, {draft.routine('run_step', 'step, x, y', body, mode.step_decorator)})"
    loop = draft.use(draft.choices.part("loop", LOOPS, 0.35))
    if form == "generator of outputs":
        producer = lines(within(mode.around_step, forward), "yield step, x, y, out")
        outputs = draft.routine("outputs", "", fill(loop, BODY=producer))
        return block(
            f"for step, x, y, out in {outputs}()", within(mode.around_step, rest) or "print(out.shape)"
        )
    if form == "function":
        body = lines(body, "return loss" if exports_loss else "")
        call = f"{draft.routine('run_step', 'step, x, y', body, mode.step_decorator)}(step, x, y)"
        body = f"loss = {call}" if exports_loss else call
    return fill(loop, BODY=body)
