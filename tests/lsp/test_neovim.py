"""Headless Neovim, set up by the lines in docs/editors.md."""

import json
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NEOVIM = HERE.parent.parent / "build/neovim/bin/nvim"


@pytest.mark.skipif(not NEOVIM.exists(), reason="`./dev test` installs Neovim where it has micromamba")
def test_a_leak_is_shown_on_its_characters_and_its_fix_clears_it(project, samples, tmp_path_factory):
    statement = "history.append(model(torch.randn(4, 8)))"
    text = samples.error.replace(statement, f'"é漢😀"; {statement}')
    path = project.write("my train.py", text)
    project.write("torchleak.toml", "")
    [setup] = re.findall("```lua\n(.*?)```", (HERE.parent.parent / "docs/editors.md").read_text(), re.DOTALL)
    home = tmp_path_factory.mktemp("home")
    (home / "init.lua").write_text(setup)
    env = {"HOME": str(home), "PATH": f"{project.executable.parent}:/usr/bin:/bin"}
    command = [NEOVIM, "--headless", "-u", home / "init.lua", "-l", HERE / "fix_a_leak.lua", path]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"code": "graph-accumulates", "flagged": statement, "left": 0}
    assert path.read_text() == text.replace("8)))", "8)).detach())")
