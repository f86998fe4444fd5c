"""Python itself says whether each of its holders keeps what it is given, and `check` must agree."""

import textwrap
import weakref

import pytest

IMPORTS = """\
import bisect, collections, dataclasses, functools, heapq, itertools, operator, queue, types, typing

Pair = collections.namedtuple("Pair", "step, value")
Listed = collections.namedtuple("Listed", ["step", "value"])

@dataclasses.dataclass
class Log:
    entries: list = dataclasses.field(default_factory=list)

@dataclasses.dataclass
class Entry:
    step: int
    value: object

class Row(typing.NamedTuple):
    step: int
    value: object
"""

# What comes before the loop, and what each step does with `value`.
HOLDERS = [
    ("kept = []", "heapq.heappush(kept, (step, value))"),
    ("kept = []", "heapq.heappush(kept, (step, value))\nif len(kept) > 3:\n    heapq.heappop(kept)"),
    ("kept = [(-1, None)]", "heapq.heappushpop(kept, (step, value))"),
    ("kept = [(-1, None)]", "heapq.heapreplace(kept, (step, value))"),
    ("kept = []", "kept = heapq.nlargest(3, [*kept, (step, value)])"),
    ("kept = []", "bisect.insort(kept, (step, value))"),
    ("kept = queue.Queue()", "kept.put(value)"),
    ("kept = queue.SimpleQueue()", "kept.put_nowait(value)"),
    ("kept = queue.PriorityQueue()", "kept.put((step, value))"),
    ("kept = queue.LifoQueue()", "kept.put(value)\nkept.get()"),
    ("kept = queue.Queue(maxsize=3)", "if kept.full():\n    kept.get_nowait()\nkept.put(value)"),
    ("kept = queue.Queue()", "if kept.qsize() < 3:\n    kept.put(value)"),
    ("kept = collections.deque()", "kept.extendleft([value])"),
    ("kept = collections.deque(maxlen=3)", "kept.appendleft(value)"),
    ("kept = collections.Counter()", "kept[step] = value"),
    ("kept = collections.defaultdict(list)", "kept['all'].append(value)"),
    ("kept = collections.OrderedDict()", "kept[step] = value\nkept.move_to_end(step)"),
    ("kept = collections.OrderedDict()", "kept[step] = value\nif step > 2:\n    kept.popitem(last=False)"),
    ("kept = {}", "kept[2 * step + 1] = value"),
    ("kept = {}", "kept[step % 3] = value"),
    ("kept, count = {}, 0", "count += 1\nkept[count] = value"),
    ("kept, count = {}, 0", "count += 1\nif count == 3:\n    count = 0\nkept[count] = value"),
    ("kept = {name: [] for name in ('a', 'b', 'c')}", "kept['c'].append(value)"),
    ("kept = []", "kept.append(Pair(step, value))"),
    ("kept = []", "kept.append(Pair(value=value, step=step).value)"),
    ("kept = []", "kept.append(Listed(step, value).step)"),
    ("kept = []", "kept.append(Row(step, value))"),
    ("kept = []", "kept.append(Entry(step, value).step)"),
    ("kept = []", "kept.append(types.SimpleNamespace(value=value))"),
    ("kept = types.SimpleNamespace(entries=[])", "kept.entries.append(value)"),
    ("kept = Log()", "kept.entries.append(value)"),
    ("kept = Log()", "kept = Log()\nkept.entries.append(value)"),
    ("kept = []", "kept = kept + [value]"),
    ("kept = []", "kept = [value, *kept]"),
    ("kept = ()", "kept += (value,)"),
    ("kept = {}", "kept = {**kept, step: value}"),
    ("kept = []", "kept = kept[-2:] + [value]"),
    ("kept = []", "kept = (kept + [value])[-3:]"),
    ("kept = []", "kept = kept + [value]\nif step % 4 == 0:\n    kept = []"),
    ("kept = [None]", "kept = [kept[-1], value]"),
    ("kept = []", "kept.extend(itertools.chain([step], [value]))"),
    ("kept = []", "kept.extend(itertools.chain.from_iterable([[value]]))"),
    ("kept = []", "kept.extend(itertools.zip_longest([step], [value]))"),
    ("kept = []", "kept.extend(itertools.takewhile(bool, [value]))"),
    ("kept = []", "kept.append(functools.reduce(lambda _, last: last, [step, value]))"),
    ("kept = []", "kept.append(functools.partial(print, value))"),
    ("kept = []", "kept.append(value)\nif len(kept) >= 2:\n    print(kept[-2])"),
    ("kept = []", "if len(kept) < 3:\n    kept.append(value)"),
    ("kept = []", "if len(kept) >= 3:\n    continue\nkept.append(value)"),
    ("kept, last = [], None", "if last is not None:\n    kept.append(last)\nlast = value"),
    ("kept, last = [], None", "kept.clear()\nif last is not None:\n    kept.append(last)\nlast = value"),
    ("kept = []", "match {'a': value, 'b': step}:\n    case {'a': found}:\n        kept.append(found)"),
    ("kept = []", "match {'a': value, 'b': step}:\n    case {'b': found}:\n        kept.append(found)"),
    ("kept = []", "match step, value:\n    case _, found:\n        kept.append(found)"),
    ("kept = []", "row = [step, step, value]\nmatch row:\n    case [found, *_]:\n        kept.append(found)"),
    ("kept = []", "row = [step, step, value]\nmatch row:\n    case [*_, found]:\n        kept.append(found)"),
    ("kept = []", "match Entry(step, value):\n    case Entry(value=found):\n        kept.append(found)"),
    ("kept = []", "match Entry(step, value):\n    case Entry(found, _):\n        kept.append(found)"),
    ("kept = []", "match value:\n    case object() as found:\n        kept.append(found)"),
]


def program(setup, body, source):
    step = textwrap.indent(f"value = {source}\n{body}", "    ")
    return f"{IMPORTS}\n{setup}\nfor step in range(40):\n{step}\n"


def piles_up(setup, body):
    class Value:
        pass

    alive = weakref.WeakSet()

    def make():
        alive.add(value := Value())
        return value

    scope = {"make": make, "__name__": __name__}
    exec(program(setup, body, "make()"), scope)
    return len(alive) > 10


@pytest.mark.parametrize(("setup", "body"), HOLDERS)
def test_check_agrees_with_python(project, setup, body):
    text = program(setup, body, "model(torch.rand(64, 8)).tanh()")
    project.write("program.py", f"import torch\nmodel = torch.nn.Linear(8, 8)\n{text}".encode())
    warnings = [finding for finding in project.findings() if finding["severity"] != "note"]
    assert len(warnings) == int(piles_up(setup, body)), warnings
