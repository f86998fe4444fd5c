"""Turns a corpus program, whose `main` has a loop of steps, into a module with a function for one step."""

import ast
import types
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[2] / "corpus/python"
# Each leak, a part of the chain that holds it, and a part of the line that allocates it.
LEAKS = {
    "graph_append_loss_no_backward": ("losses[*]", "model(x)"),
    "graph_hidden_not_detached": ("→ graph", "("),
    "hooks_forward_append_detached": ("activations[*]", "model(x)"),
    "hooks_global_holds_model": ("names", "nn.Linear(512, 512)"),
    "closure_lambda_on_self": ("self.fc", "nn.Linear(512, 512)"),
}


def stepped(path):
    """What comes before the loop runs now, at the top level. `one_step` is the loop's body."""
    tree = ast.parse(Path(path).read_text())
    (main,) = (node for node in tree.body if getattr(node, "name", "") == "main")
    (loop,) = (node for node in main.body if isinstance(node, ast.For) and "steps" in ast.unparse(node.iter))
    names = {node.id for node in ast.walk(loop) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
    counter = ast.unparse(loop.target)
    (function,) = ast.parse(f"def one_step():\n global {', '.join(names)}\n {counter} += 1").body
    function.body += loop.body
    tree.body += [*main.body[: main.body.index(loop)], function]
    module = types.ModuleType("program")
    vars(module).update({"__file__": str(path), "steps": 20, counter: -1})
    exec(compile(tree, str(path), "exec"), vars(module))
    return module
