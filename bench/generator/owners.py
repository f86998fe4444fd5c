"""Who owns a container, and the ways in which a step hands it a value."""

from dataclasses import dataclass, replace

from generator.containers import Container, uses_step
from generator.draft import Draft, Snippet, block, code, fill, lines


@dataclass(frozen=True)
class Access:
    """How the loop uses a holder. `add` has the hole VALUE."""

    add: str
    reset: str
    read: str


@dataclass(frozen=True)
class Owner:
    # How the container is spelled in the code that changes it.
    holder: str
    setup: str = ""
    definition: str = ""
    # Set if that code is in the definition, behind functions.
    access: Access | None = None


METHODS = """
    def update(self, PARAMETERS):
        ADD

    def reset(self):
        RESET

    def result(self):
        return READ"""
BY_METHODS = Access("$meter.update(ARGUMENTS)", "$meter.reset()", "$meter.result()")
METER = "class Meter:\n    def __init__(self):\n        self.state = EMPTY\n" + METHODS
SUBCLASS = code("""
    class Monitor:
        def __init__(self):
            self.calls = 0

        def __call__(self, *args):
            self.calls += 1
            self.update(*args)

        def update(self, *args):
            raise NotImplementedError


    class Meter(Monitor):
        def __init__(self):
            super().__init__()
            self.state = EMPTY
""")
MODULE = code("""
    class Meter(nn.Module):
        def __init__(self):
            super().__init__()
            self.state = EMPTY
""")
CLOSURE = code("""
    def make_meter():
        state = EMPTY

        def update(PARAMETERS):
            nonlocal state
            ADD

        def reset():
            nonlocal state
            RESET

        return update, reset, lambda: READ
""")
GLOBAL = code("""
    _history = EMPTY


    def record(PARAMETERS):
        global _history
        ADD


    def reset_history():
        global _history
        RESET


    def history():
        return READ
""")
BY_CALL = replace(BY_METHODS, add="$meter(ARGUMENTS)")
OWNERS = {
    "variable": Owner("$kept", "$kept = EMPTY"),
    "dict entry": Owner('$logs["kept"]', '$logs = {"name": "run", "kept": EMPTY}'),
    "namespace": Owner("$state.kept", "$state = SimpleNamespace(kept=EMPTY)"),
    "dataclass": Owner(
        "$state.kept",
        "$state = State()",
        "@dataclass\nclass State:\n    kept: object = field(default_factory=lambda: EMPTY)",
    ),
    "class attribute": Owner("Registry.kept", definition="class Registry:\n    kept = EMPTY"),
    "meter": Owner("self.state", "$meter = Meter()", METER, BY_METHODS),
    "meter in a dict": Owner(
        "self.state",
        '$meters = {name: Meter() for name in ("train", "val")}',
        METER,
        Access('$meters["val"].update(ARGUMENTS)', '$meters["val"].reset()', '$meters["val"].result()'),
    ),
    "subclass": Owner("self.state", "$meter = Meter()", f"{SUBCLASS}\n{METHODS}", BY_CALL),
    "nn.Module": Owner(
        "self.state", "$meter = Meter()", f"{MODULE}\n{METHODS.replace('update', 'forward')}", BY_CALL
    ),
    "closure": Owner(
        "state",
        "$update, $reset, $result = make_meter()",
        CLOSURE,
        Access("$update(ARGUMENTS)", "$reset()", "$result()"),
    ),
    "global": Owner("_history", "", GLOBAL, Access("record(ARGUMENTS)", "reset_history()", "history()")),
}

EMITTER = code("""
    class Emitter:
        def __init__(self):
            self.listeners = []

        def subscribe(self, listener):
            self.listeners.append(listener)

        def emit(self, *args):
            for listener in self.listeners:
                listener(*args)
""")
# The set-up of each runs after `$remember` is defined.
DELIVERIES = {
    "inline": None,
    "function": Snippet("$remember(ARGUMENTS)"),
    "lambda": Snippet("$on_step(ARGUMENTS)", setup="$on_step = lambda PARAMETERS: $remember(PARAMETERS)"),
    "partial": Snippet("$on_step(ARGUMENTS)", setup="$on_step = functools.partial($remember)"),
    "list of callbacks": Snippet(
        block("for callback in $callbacks", "callback(ARGUMENTS)"), setup="$callbacks = [$remember]"
    ),
    "emitter": Snippet(
        "$events.emit(ARGUMENTS)", EMITTER, "$events = Emitter()\n$events.subscribe($remember)"
    ),
}


def signature(add: str) -> dict[str, str]:
    step = "step, " if uses_step(add) else ""
    return {"PARAMETERS": f"{step}value", "ARGUMENTS": f"{step}VALUE"}


def choose_owner(draft: Draft, container: Container, reset: str) -> Access:
    owner = draft.choices.part("owner", OWNERS, 0.35)
    add, reset, read = (
        fill(text, HOLDER=owner.holder) for text in (container.add, reset, container.entries or "HOLDER")
    )
    holes = signature(add) | {"EMPTY": container.empty, "ADD": fill(add, VALUE="value")}
    draft.use(Snippet("", owner.definition, owner.setup), RESET=reset, READ=read, **holes)
    if owner.access is None:
        return Access(add, reset, read)
    return replace(owner.access, add=fill(owner.access.add, **holes))


def deliver(draft: Draft, access: Access, expression: str) -> str:
    """The statements that hand the expression to the holder."""
    add = access.add
    if delivery := draft.choices.part("delivery", DELIVERIES, 0.7):
        holes = signature(add)
        draft.routine("remember", holes["PARAMETERS"], fill(add, VALUE="value"))
        draft.helpers.append(delivery.helper)
        draft.wiring.append(fill(delivery.setup, **holes))
        add = fill(delivery.text, **holes)
    if draft.choices.name("temporary", ["no", "yes"]) == "yes":
        return lines(f"value = {expression}", fill(add, VALUE="value"))
    return fill(add, VALUE=expression)
