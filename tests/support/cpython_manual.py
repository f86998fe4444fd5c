"""What CPython's manual says of each function of the C API. `./dev test slow` unpacks it."""

import functools
import html
import re
from dataclasses import dataclass
from pathlib import Path

PAGES = sorted((Path(__file__).resolve().parents[2] / "build/python-manual").glob("*.html"))
# The one entry misnames its parameter, and the other leaves the first to the entry of `PyBytes_Concat`.
STOLEN_CORRECTED = {"PyList_SET_ITEM": [2], "PyBytes_ConcatAndDel": [0, 1]}


@dataclass
class Function:
    name: str
    result: str
    parameters: list[str]
    description: str

    def returns_new_reference(self):
        """The "Return value" notes come from CPython's refcounts.dat. Some entries say it only in words."""
        if "Return value:" in self.description:
            return "Return value: New reference" in self.description
        return self.returns_object() and bool(re.search("(new|strong) reference", self.description))

    def returns_object(self):
        return bool(re.fullmatch(r"Py\w*Object \*", self.result))

    def stolen(self):
        """The positions of the arguments that it steals. refcounts.dat does not record this."""
        names = [re.search(r"[\w.]*$", parameter)[0] for parameter in self.parameters]
        positions = set()
        for sentence in self.description.split(". "):
            if re.search(r"(?<!not )steals\b|stolen|takes away a reference|version decrements", sentence):
                phrase = re.search(r"references? (?:count )?(?:to|of) (?:the old value of )?(\w+)", sentence)
                positions |= (
                    {names.index(phrase[1])} if phrase and phrase[1] in names else set(range(len(names)))
                )
        return STOLEN_CORRECTED.get(self.name, sorted(positions))


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup.replace("<p>", " "))).split())


@functools.cache
def functions():
    found = {}
    for page in PAGES:
        for entry in page.read_text(encoding="utf-8").split('<dl class="c function">')[1:]:
            signatures, description = entry.split("</dd></dl>")[0].split("<dd>", 1)
            for name, signature in re.findall(r'<dt[^>]* id="c\.(\w+)">(.*?)</dt>', signatures, re.DOTALL):
                result, parameters = re.match(rf"(.*?){name}\((.*)\)", text_of(signature)).groups()
                listed = [it for it in parameters.split(", ") if it not in ("", "void")]
                found[name] = Function(name, result, listed, text_of(description))
    return found
