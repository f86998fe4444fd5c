"""What a value is put into, with the bounds and the resets that each container can have."""

import re
from dataclasses import dataclass, field, replace

from generator.draft import PERIOD, Draft, Snippet, fill, lines
from generator.values import Kind, Value


@dataclass(frozen=True)
class Container:
    """Code with the holes HOLDER and VALUE."""

    empty: str
    add: str
    # A list of the entries. A container without one folds its values into a single one.
    entries: str = ""
    # Each replaces `add`.
    bounds: dict[str, str] = field(default_factory=dict)
    # Each is an alternative to binding the holder to `empty`.
    resets: dict[str, str] = field(default_factory=dict)
    needs_tensor: bool = False
    needs_scalar: bool = False


def uses_step(text: str) -> bool:
    return re.search(r"\bstep\b", text) is not None


APPEND = "HOLDER.append(VALUE)"
IF_OVER = f"if len(HOLDER) > {PERIOD}:\n    "
CLEAR = {"clear": "HOLDER.clear()"}
LIST_RESETS = CLEAR | {
    "del": "del HOLDER[:]",
    "drain": "while HOLDER:\n    HOLDER.pop()",
    "pop one": "if HOLDER:\n    HOLDER.pop()",
}
TRIMS = {
    "pop the oldest": f"{IF_OVER}HOLDER.pop(0)",
    "slice": f"HOLDER = HOLDER[-{PERIOD}:]",
    "del a slice": f"del HOLDER[:-{PERIOD}]",
}
BY_STEP = "HOLDER[step] = VALUE"
RING = f"HOLDER[step % {PERIOD}] = VALUE"
# The clock breaks ties between epochs, since tensors cannot be ordered.
HEAPPUSH = "heapq.heappush(HOLDER, (step, time.perf_counter(), VALUE))"
CAT = "HOLDER = torch.cat([HOLDER, VALUE.reshape(-1)])"
TENSOR_RESETS = {"zero_": "HOLDER.zero_()", "detach": "HOLDER = HOLDER.detach()"}


def list_grown_by(add: str) -> Container:
    bounds = {name: lines(add, trim) for name, trim in TRIMS.items()}
    bounds["only the first few"] = f"if len(HOLDER) < {PERIOD}:\n    {add}"
    return Container("[]", add, "HOLDER", bounds, LIST_RESETS)


def tensor_updated_by(add: str) -> Container:
    return Container("torch.zeros(())", add, resets=TENSOR_RESETS, needs_tensor=True, needs_scalar=True)


CONTAINERS = {
    "list": list_grown_by(APPEND),
    "list +=": list_grown_by("HOLDER += [VALUE]"),
    "list extend": list_grown_by("HOLDER.extend([VALUE])"),
    "rebuilt list": list_grown_by("HOLDER = HOLDER + [VALUE]"),
    "unpacked list": list_grown_by("HOLDER = [*HOLDER, VALUE]"),
    "tuple": Container("()", "HOLDER += (VALUE,)", "list(HOLDER)"),
    "dict": Container(
        "{}",
        BY_STEP,
        "list(HOLDER.values())",
        {
            "one key": 'HOLDER["last"] = VALUE',
            "ring index": RING,
            "pop an old key": f"{BY_STEP}\nHOLDER.pop(step - {PERIOD}, None)",
        },
        CLEAR,
    ),
    "dict with text keys": Container("{}", 'HOLDER.update({f"step_{step}": VALUE})', "list(HOLDER.values())"),
    "OrderedDict": Container(
        "OrderedDict()",
        BY_STEP,
        "list(HOLDER.values())",
        {"evict the oldest": f"{BY_STEP}\n{IF_OVER}HOLDER.popitem(last=False)"},
        CLEAR,
    ),
    "defaultdict of lists": Container(
        "defaultdict(list)", 'HOLDER["main"].append(VALUE)', 'HOLDER["main"]', resets=CLEAR
    ),
    "setdefault": Container(
        "{}", 'HOLDER.setdefault("main", []).append(VALUE)', 'HOLDER.get("main", [])', resets=CLEAR
    ),
    "deque": Container(
        "deque()", APPEND, "list(HOLDER)", {"popleft": f"{APPEND}\n{IF_OVER}HOLDER.popleft()"}, CLEAR
    ),
    "deque with maxlen": Container(f"deque(maxlen={PERIOD})", APPEND, "list(HOLDER)", resets=CLEAR),
    "heap": Container(
        "[]",
        HEAPPUSH,
        "[ranked[2] for ranked in HOLDER]",
        {"heappop": f"{HEAPPUSH}\n{IF_OVER}heapq.heappop(HOLDER)"},
        CLEAR,
    ),
    "Queue": Container(
        "queue.Queue()",
        "HOLDER.put(VALUE)",
        "list(HOLDER.queue)",
        {"get when long": f"HOLDER.put(VALUE)\nif HOLDER.qsize() > {PERIOD}:\n    HOLDER.get()"},
        {"drain": "while not HOLDER.empty():\n    HOLDER.get_nowait()"},
    ),
    "sum +=": Container("0.0", "HOLDER += VALUE"),
    "sum": Container("0", "HOLDER = HOLDER + VALUE"),
    "sum()": Container("0", "HOLDER = sum([HOLDER, VALUE])"),
    "moving average": Container("0.0", "HOLDER = 0.9 * HOLDER + 0.1 * VALUE"),
    "last value": Container("0.0", "HOLDER = VALUE"),
    "best value": Container("0.0", "HOLDER = max(HOLDER, VALUE)", needs_scalar=True),
    "torch.maximum": tensor_updated_by("HOLDER = torch.maximum(HOLDER, VALUE)"),
    "tensor +=": tensor_updated_by("HOLDER += VALUE"),
    "average in place": tensor_updated_by("HOLDER.mul_(0.9).add_(VALUE, alpha=0.1)"),
    "average through data": tensor_updated_by("HOLDER.data.mul_(0.9).add_(VALUE.data, alpha=0.1)"),
    "preallocated tensor": Container(
        "torch.zeros(10_000)", BY_STEP, bounds={"ring index": RING}, resets=TENSOR_RESETS, needs_scalar=True
    ),
    "torch.cat": Container("torch.empty(0)", CAT, needs_tensor=True),
}

# How a value is packed into an entry, and how it is taken out of `entry`.
PACKINGS = {
    "bare": (Snippet("VALUE"), "entry"),
    "tuple": (Snippet("(time.time(), VALUE)"), "entry[1]"),
    "dict": (Snippet('{"time": time.time(), "value": VALUE}'), 'entry["value"]'),
    "namedtuple": (
        Snippet("Record(time.time(), VALUE)", 'Record = namedtuple("Record", ["time", "value"])'),
        "entry.value",
    ),
    "dataclass": (
        Snippet("Record(value=VALUE)", '@dataclass\nclass Record:\n    value: object\n    tag: str = "main"'),
        "entry.value",
    ),
    "object": (
        Snippet("Record(VALUE)", "class Record:\n    def __init__(self, value):\n        self.value = value"),
        "entry.value",
    ),
    "closure": (Snippet("deferred(VALUE)", "def deferred(value):\n    return lambda: value"), "entry()"),
    "partial": (Snippet('functools.partial(print, "value", VALUE)'), "entry.args[1]"),
}


def accepts(container: Container, value: Value) -> bool:
    if container.entries:
        return True
    return (
        value.kind is not Kind.ARRAY
        and (value.kind is Kind.TENSOR or not container.needs_tensor)
        and (value.is_scalar or not container.needs_scalar)
    )


def choose_container(draft: Draft, value: Value, sees_step: bool) -> Container:
    """The result has its bound and its packing written into `add` and `entries`."""
    containers = {
        name: container
        for name, container in CONTAINERS.items()
        if accepts(container, value) and (sees_step or not uses_step(container.add))
    }
    container = draft.choices.part("container", containers, 0.15)
    add = draft.choices.part("bound", {"none": container.add} | container.bounds, 0.8)
    if not container.entries:
        return replace(container, add=add)
    pack, unpack = draft.choices.part("packing", PACKINGS, 0.65)
    entries = container.entries if unpack == "entry" else f"[{unpack} for entry in {container.entries}]"
    return replace(container, add=fill(add, VALUE=draft.use(pack)), entries=entries)
