"""Composes whole programs. Each takes its number of steps as its only argument."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from generator.carrying import carry_hidden_state, carry_statistic
from generator.choices import Choices, Recipe
from generator.collecting import collect_in_hook, collect_in_step
from generator.draft import EVERY_PERIOD, Draft, Step, block, fill, lines, within
from generator.layout import Files, lay_out
from generator.loops import repeat
from generator.registering import fill_cache, register_hooks
from generator.sources import Source, call_source, choose_source
from generator.tasks import Backward, Task, choose_gradient_mode, choose_task, compute_loss


@dataclass(frozen=True)
class Program:
    recipe: Recipe
    files: Files


@dataclass(frozen=True)
class Mechanism:
    add_to: Callable[[Draft, Task, Source], Step]
    can_train_on_kept: bool = False
    needs_layer: bool = False


MECHANISMS = {
    "collected in the step": Mechanism(collect_in_step, can_train_on_kept=True),
    "collected in a hook": Mechanism(collect_in_hook, can_train_on_kept=True, needs_layer=True),
    "hook on each step": Mechanism(register_hooks, needs_layer=True),
    "hidden state": Mechanism(carry_hidden_state, can_train_on_kept=True),
    "running statistic": Mechanism(carry_statistic),
    "cache": Mechanism(fill_cache),
}
# A mechanism with more parts is drawn more often.
DRAWS = [name for name, times in zip(MECHANISMS, (18, 5, 3, 3, 2, 1), strict=True) for _ in range(times)]


def compose(choices: Choices) -> Program:
    draft = Draft(choices)
    mechanism = MECHANISMS[choices.name("mechanism", DRAWS)]
    task = choose_task(draft, mechanism.can_train_on_kept)
    mode = choose_gradient_mode(draft, task)
    source = choose_source(draft, task, mechanism.needs_layer)
    step = mechanism.add_to(draft, task, source)

    draft.setup.append(mode.prelude)
    if mode.calls_eval:
        draft.setup += [f"{module}.eval()" for module in draft.modules]
    update = lines(step.objective, task.update)
    forward = fill(step.around_forward, FORWARD=within(mode.around_forward, call_source(draft, source)))
    rest = lines(
        step.before_loss,
        compute_loss(draft, task),
        update if task.backward is Backward.EACH_STEP else "",
        within(mode.around_keeping, step.keep),
        block(EVERY_PERIOD, update) if task.backward is Backward.EACH_WINDOW else "",
        step.report,
        step.release,
    )
    trains_last = task.backward is Backward.AFTER_LOOP
    loop = lines(repeat(draft, mode, forward, rest, trains_last), update if trains_last else "")
    files = lay_out(draft, mode, lines(within(mode.around_loop, loop), step.after_loop))
    return Program(choices.recipe, files)


def from_recipe(recipe: Recipe) -> Program:
    return compose(Choices(recipe))


def from_seed(seed: int) -> Iterator[Program]:
    return (compose(Choices(random.Random(f"{seed}/{index}"))) for index in itertools.count())
