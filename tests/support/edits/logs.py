"""Passes the program's values to loggers, none of which keeps them."""

import ast
from typing import NamedTuple

from .inference import SCALAR, TENSOR, Inference
from .program import choose_statement
from .syntax import FUNCTIONS, always_evaluated, parse_statement, parse_statements


class Logger(NamedTuple):
    """`{logger}` is a fresh name. `accepts` has the classes that the real library takes, if not all."""

    module: str | None
    setup: str
    call: str
    accepts: tuple = ()


WRITER = "from torch.utils.tensorboard import SummaryWriter as {logger}_class\n{logger} = {logger}_class()"
LOGGERS = [
    Logger(None, "", "print('value', {value})"),
    Logger(None, "", "print(f'value: {{{value}}}')"),
    Logger("pprint", "", "pprint.pprint({value})"),
    Logger("logging", "", "logging.info('value: %s', {value})"),
    Logger("logging", "{logger} = logging.getLogger('training')", "{logger}.debug('value: %s', {value})"),
    Logger("rich", "", "rich.print({value})"),
    Logger(None, "from rich import print as {logger}", "{logger}({value})"),
    Logger("wandb", "", "wandb.log({{'value': {value}}})"),
    Logger("wandb", "{logger} = wandb.init()", "{logger}.log({{'value': {value}}})"),
    Logger(None, WRITER, "{logger}.add_scalar('value', {value})", (SCALAR,)),
    Logger(None, WRITER, "{logger}.add_histogram('value', {value})", (SCALAR, TENSOR)),
    Logger("mlflow", "", "mlflow.log_metric('value', {value})", (SCALAR,)),
    Logger("mlflow", "", "mlflow.log_metrics({{'value': {value}}})", (SCALAR,)),
    Logger("runjournal", "", "runjournal.log({value})"),
    Logger("runjournal", "{logger} = runjournal.get_logger()", "{logger}.info('step', value={value})"),
]


def values_in(outline, statement, fields):
    """The variables and fields that a statement uses. Logged beside it, none is needed for any longer."""
    function = outline.enclosing(statement, FUNCTIONS)
    for node in always_evaluated(statement):
        match node:
            # An object that is not fully built may fail to describe itself.
            case ast.Name("self") if getattr(function, "name", "").startswith(("__init__", "setup")):
                pass
            case ast.Name() if outline.is_variable(node):
                yield node
            case ast.Attribute(ast.Name() as owner, field) if field in fields and outline.is_variable(owner):
                yield node


def add_logging(program, random):
    outline = Inference(program.tree)
    fields = {node.attr for node in outline.all(ast.Attribute) if isinstance(node.ctx, ast.Store)}
    values = {each: list(values_in(outline, each, fields)) for each in outline.simple_statements()}
    if not (statements := [statement for statement, found in values.items() if found]):
        return False
    # Everything is chosen before the first change, which the outline would not know of.
    planned = []
    for statement in dict.fromkeys(choose_statement(random, statements) for _ in range(3)):
        for value in random.sample(values[statement], min(len(values[statement]), 2)):
            kind = outline.class_of(value)
            logger = random.choice([each for each in LOGGERS if not each.accepts or kind in each.accepts])
            planned.append((statement, value, logger))
    for statement, value, logger in planned:
        name = program.fresh("logger")
        if logger.module:
            program.require(logger.module)
        program.add_to_top(*parse_statements(logger.setup.format(logger=name)))
        call = parse_statement(logger.call.format(logger=name, value=ast.unparse(value)))
        is_stored = isinstance(value.ctx, ast.Store)
        (outline.insert_after if is_stored else outline.insert_before)(statement, call)
    return True
