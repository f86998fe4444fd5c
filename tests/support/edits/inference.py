"""Says which class a value has, where the program leaves no doubt."""

import ast
import re

from .syntax import FUNCTIONS, Outline, find, sole_target, words_in

TENSOR, SCALAR, MODULE = "torch.Tensor", "a tensor of one element", "torch.nn.Module"
# Every method that these call on a subclass is in `renaming.LIBRARY_METHODS`.
KNOWN_BASES = {MODULE, "torch.autograd.Function", "torch.utils.data.Dataset", "abc.ABC", "object"}
DISPLAYS = {ast.List: "list", ast.ListComp: "list", ast.Dict: "dict", ast.DictComp: "dict"}
CONSTRUCTOR = re.compile(r"torch\.(nn|optim)\.(?!Parameter$)[A-Z]\w+")
TENSOR_FUNCTION = re.compile(r"torch\.(rand|randn|randint|zeros|ones|stack|cat|tanh)(_like)?")
LOSS_FUNCTION = re.compile(r"torch\.nn\.functional\.(cross_entropy|mse_loss)")
TENSOR_METHODS = {"abs", "clone", "cos", "cpu", "detach", "exp", "mean", "pow", "relu", "sin", "sum", "tanh"}
TENSOR_LAYERS = {"torch.nn.Linear", "torch.nn.Embedding", "torch.nn.RNNCell"}
TUPLE_LAYERS = {"RNN", "GRU", "LSTM", "LSTMCell", "MultiheadAttention"}


def agreed(classes):
    distinct = set(classes)
    return distinct.pop() if len(distinct) == 1 else None


class Inference(Outline):
    """A class is the name of one at the top level, a builtin's name, or a full name in torch."""

    def __init__(self, tree):
        super().__init__(tree)
        self.classes = {
            node.name: node
            for node in tree.body
            if isinstance(node, ast.ClassDef) and len(self.bindings[tree, node.name]) == 1
        }
        self.known = {}

    def bases_of(self, name):
        if name in self.classes:
            direct = [self.imported_name(base) or ast.unparse(base) for base in self.classes[name].bases]
            return direct + [further for base in direct for further in self.bases_of(base)]
        if CONSTRUCTOR.fullmatch(name):
            return [MODULE if name.startswith("torch.nn.") else "torch.optim.Optimizer"]
        return []

    def is_plain(self, name):
        """Whether no library can call, or already has, a method that is added to this class."""
        family = [each for each in [name, *self.bases_of(name)] if each not in KNOWN_BASES]
        return name in self.classes and all(
            each in self.classes
            and not self.classes[each].keywords
            and words_in(*self.classes[each].decorator_list) <= {"dataclasses", "dataclass"}
            for each in family
        )

    def class_of(self, node):
        """Of an expression, of a parameter, or of what a function returns."""
        if node not in self.known:
            # A value that depends on itself stays unknown.
            self.known[node] = None
            self.known[node] = self.infer(node)
        return self.known[node]

    def infer(self, node):
        match node:
            case ast.Name(ctx=ast.Load()) if node.id not in self.shared_names:
                bindings = self.bindings_of(node)
                kept = [each for each in bindings if not isinstance(getattr(each, "ctx", None), ast.Del)]
                return agreed(isinstance(each, ast.Name | ast.arg) and self.class_of(each) for each in kept)
            case ast.Name(ctx=ast.Store()) if sole_target(self.parent[node]) is node:
                return self.class_of(self.parent[node].value)
            case ast.arg():
                return self.class_of_parameter(node)
            case ast.FunctionDef(body=[*_, ast.Return()]) if not find(ast.Yield | ast.YieldFrom, node):
                returns = [each for each in find(ast.Return, node) if self.scope_of(each) is node]
                return agreed(each.value and self.class_of(each.value) for each in returns)
            case ast.Call():
                return self.class_of_call(node)
            case ast.Constant(value=int() | float() | str()):
                return type(node.value).__name__
        return DISPLAYS.get(type(node))

    def class_of_parameter(self, parameter):
        function = self.scope_of(parameter)
        if not isinstance(function, FUNCTIONS) or parameter not in function.args.args:
            return None
        index, owner = function.args.args.index(parameter), self.scope_of(function)
        if not isinstance(owner, ast.ClassDef):
            uses = self.uses_of(owner, function.name)
        elif function.decorator_list or owner.name not in self.classes:
            return None
        elif index == 0:
            return owner.name if parameter.arg == "self" else None
        else:
            index -= 1
            uses = [node for node in self.all(ast.Attribute) if node.attr == function.name]
            if function.name == "forward" or any(self.class_of(use.value) != owner.name for use in uses):
                return None
        calls = [self.parent[use] for use in uses if self.is_called(use)]
        if len(calls) < len(uses) or any(len(call.args) <= index for call in calls):
            return None
        if any(isinstance(argument, ast.Starred) for call in calls for argument in call.args):
            return None
        return agreed(self.class_of(call.args[index]) for call in calls)

    def constructed_class(self, call):
        is_global = isinstance(call.func, ast.Name) and self.owner_of(call.func) is self.tree
        if is_global and call.func.id in self.classes:
            return call.func.id
        name = self.imported_name(call.func)
        return name if CONSTRUCTOR.fullmatch(name) else None

    def class_of_call(self, call):
        if constructed := self.constructed_class(call):
            return constructed
        if LOSS_FUNCTION.fullmatch(self.imported_name(call.func)):
            return TENSOR if call.keywords else SCALAR
        if TENSOR_FUNCTION.fullmatch(self.imported_name(call.func)) or self.gives_tensors(call.func):
            return TENSOR
        match call.func:
            case ast.Attribute(value, attr) if attr in TENSOR_METHODS:
                if self.class_of(value) in (TENSOR, SCALAR):
                    return SCALAR if attr in ("mean", "sum") and not call.args + call.keywords else TENSOR
            case ast.Name():
                match self.bindings_of(call.func):
                    case [ast.FunctionDef(decorator_list=[]) as function]:
                        return self.class_of(function)
        return None

    def gives_tensors(self, layer):
        if self.class_of(layer) != "torch.nn.Sequential":
            return self.class_of(layer) in TENSOR_LAYERS
        has_own_layers = any(MODULE in self.bases_of(name) for name in self.classes)
        return not has_own_layers and not words_in(self.tree) & TUPLE_LAYERS
