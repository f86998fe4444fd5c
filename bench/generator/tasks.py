"""What a program is for, and where it switches gradients on or off."""

from dataclasses import dataclass
from enum import Enum, auto

from generator.draft import EVERY_PERIOD, Draft, block, lines


class Backward(Enum):
    NEVER = auto()
    EACH_STEP = auto()
    # These two backpropagate what the steps kept.
    EACH_WINDOW = auto()
    AFTER_LOOP = auto()


@dataclass(frozen=True)
class Task:
    backward: Backward
    update: str = ""
    setup: str = ""
    has_loss: bool = True
    retains_graph: bool = False

    @property
    def trains(self) -> bool:
        return self.backward is not Backward.NEVER

    @property
    def trains_on_kept(self) -> bool:
        return self.backward in (Backward.EACH_WINDOW, Backward.AFTER_LOOP)


APPLY = "$optimizer.step()\n$optimizer.zero_grad()"
UPDATE = "$optimizer.zero_grad()\nloss.backward()\n$optimizer.step()"
TASKS = {
    "evaluate": Task(Backward.NEVER),
    "serve": Task(Backward.NEVER, has_loss=False),
    "train": Task(Backward.EACH_STEP, UPDATE),
    "train with accumulation": Task(
        Backward.EACH_STEP, lines("(loss / 4).backward()", block(EVERY_PERIOD, APPLY))
    ),
    "train with a scaler": Task(
        Backward.EACH_STEP,
        "$optimizer.zero_grad()\n$scaler.scale(loss).backward()\n$scaler.step($optimizer)\n$scaler.update()",
        setup="$scaler = torch.amp.GradScaler(enabled=torch.cuda.is_available())",
    ),
    "sum gradients with retain_graph": Task(
        Backward.EACH_STEP, "loss.backward(retain_graph=True)", retains_graph=True
    ),
    "train on each window": Task(Backward.EACH_WINDOW, UPDATE),
    "train on the episode": Task(Backward.AFTER_LOOP, UPDATE),
}

LOSSES = {
    "mse_loss": ("", "F.mse_loss(out, y)"),
    "criterion": ("$criterion = nn.SmoothL1Loss()", "$criterion(out, y)"),
    "cross_entropy": ("", "F.cross_entropy(out, y.argmax(dim=1))"),
    "arithmetic": ("", "((out - y) ** 2).mean()"),
    "two terms": ("", "F.l1_loss(out, y) + 0.01 * out.pow(2).sum()"),
}


@dataclass(frozen=True)
class GradientMode:
    """Each `around` is a context manager."""

    prelude: str = ""
    calls_eval: bool = False
    around_program: str = ""
    around_loop: str = ""
    around_step: str = ""
    around_forward: str = ""
    around_keeping: str = ""
    program_decorator: str = ""
    step_decorator: str = ""


NO_GRAD = "torch.no_grad()"
INFERENCE = "torch.inference_mode()"
BY_FLAG = "torch.set_grad_enabled($training)"
TRAINING_MODES = {
    "on": GradientMode(),
    "set_grad_enabled(True) by a flag": GradientMode("$training = True", around_step=BY_FLAG),
    "no_grad around the keeping": GradientMode(around_keeping=NO_GRAD),
    "enable_grad loop inside no_grad": GradientMode(
        around_program=NO_GRAD, around_loop="torch.enable_grad()"
    ),
    "switched off and on again": GradientMode("torch.set_grad_enabled(False)\ntorch.set_grad_enabled(True)"),
}
EVALUATION_MODES = TRAINING_MODES | {
    "eval() only": GradientMode(calls_eval=True),
    "eval() and no_grad": GradientMode(calls_eval=True, around_loop=NO_GRAD),
    "no_grad around the program": GradientMode(around_program=NO_GRAD),
    "no_grad around the step": GradientMode(around_step=NO_GRAD),
    "no_grad around the forward": GradientMode(around_forward=NO_GRAD),
    "no_grad on the program": GradientMode(program_decorator=f"@{NO_GRAD}"),
    "no_grad on the step": GradientMode(step_decorator=f"@{NO_GRAD}"),
    "inference_mode around the loop": GradientMode(around_loop=INFERENCE),
    "inference_mode on the step": GradientMode(step_decorator=f"@{INFERENCE}"),
    "set_grad_enabled(False)": GradientMode("torch.set_grad_enabled(False)"),
    "set_grad_enabled(False) by a flag": GradientMode("$training = False", around_step=BY_FLAG),
    "enable_grad forward inside no_grad": GradientMode(
        around_loop=NO_GRAD, around_forward="torch.enable_grad()"
    ),
    "autocast only": GradientMode(around_forward='torch.autocast("cuda", enabled=False)'),
}


def choose_task(draft: Draft, can_train_on_kept: bool) -> Task:
    tasks = {name: task for name, task in TASKS.items() if can_train_on_kept or not task.trains_on_kept}
    return draft.choices.part("task", tasks, 0.3)


def choose_gradient_mode(draft: Draft, task: Task) -> GradientMode:
    if task.trains:
        return draft.choices.part("gradients", TRAINING_MODES, 0.8)
    return draft.choices.part("gradients", EVALUATION_MODES, 0.45)


def compute_loss(draft: Draft, task: Task) -> str:
    if not task.has_loss:
        return ""
    setup, expression = draft.choices.part("loss", LOSSES)
    draft.model_setup.append(setup)
    return f"loss = {expression}"
