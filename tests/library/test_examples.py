import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHOWN = {
    "market_environment.py": r"(?s)2013-01-02 to 2018-12-31.*Benchmark",
    "online_elm.py": r"forgetting=0.995: .* 0\.1\d",  # the noise spreads by 0.1
    "own_agent.py": r"(?s)Built in: .*Momentum: .*Q-learning: .*Benchmark",
    "six_rooms.py": r"(?s)QLearning leaves by \[2, 3, [14], 5\].* 320 .* 500\n.* 64 .* 100\n",
}


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_writes_no_file(example, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(SHOWN[example.name], capsys.readouterr().out)
    assert not list(tmp_path.iterdir())
