"""Draws combinations of edits, applies them, and shrinks one that fails."""

from random import Random
from typing import NamedTuple

from . import annotations, extraction, layout, logs, objects, padding, renaming, unrelated
from .program import Program

# Each stage makes material for the later ones, such as a method to rename, or a field to reset elsewhere.
# An edit's number is its chance to be drawn, which is high where few programs give it anything to do.
STAGES = [
    {objects.keep_variables_in_objects: 0.5},
    {objects.keep_variable_in_dict: 0.3, objects.set_fields_in_setup: 0.5},
    {
        extraction.extract_statements: 0.5,
        extraction.extract_expressions: 0.3,
        extraction.build_in_factories: 0.3,
    },
    {objects.add_base_classes: 0.3},
    {annotations.annotate: 0.4, logs.add_logging: 0.4, padding.pad_dicts: 0.6},
    {
        renaming.rename_variables: 0.3,
        renaming.rename_methods: 0.6,
        renaming.rename_fields: 0.3,
        renaming.rename_definitions: 0.3,
        objects.make_static_methods: 0.2,
    },
    {
        unrelated.add_class_with_same_methods: 0.3,
        unrelated.reset_same_fields_elsewhere: 0.5,
        unrelated.reuse_names_elsewhere: 0.15,
    },
    {extraction.nest_in_wrappers: 0.15, padding.pass_through_wide_dict: 0.15},
    {layout.move_definitions_to_module: 0.35},
    {padding.add_small_calls: 0.12, padding.add_options: 0.1},
    {layout.move_into_package: 0.25},
]
EDITS = {edit.__name__: edit for stage in STAGES for edit in stage}


class Step(NamedTuple):
    """An edit has its own seed, so that it draws the same numbers when others are left out."""

    edit: str
    seed: int

    def __str__(self):
        return f"{self.edit}:{self.seed}"


def draw_steps(seed):
    random, steps = Random(seed), []
    for stage in STAGES:
        drawn = [edit.__name__ for edit, chance in stage.items() if random.random() < chance]
        random.shuffle(drawn)
        steps += [Step(name, random.randrange(10_000)) for name in drawn]
    return steps


def apply_steps(original, steps):
    """The edited program, and the steps that did not decline."""
    program = Program(original)
    return program, [step for step in steps if EDITS[step.edit](program, Random(step.seed))]


def shrink(original, steps, fails):
    """A part of `steps` whose program still fails, and no longer does without any one of its steps."""
    for index in reversed(range(len(steps))):
        fewer = steps[:index] + steps[index + 1 :]
        if fails(apply_steps(original, fewer)[0]):
            return shrink(original, fewer, fails)
    return steps
