"""Every command and snippet in the docs runs, with a local server in Yahoo's place."""

import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

from hybrid.config import Settings, flag
from tests import made_up
from tests.market.yahoo_server import chart, local_yahoo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TICKERS = ("SPY", "QQQ", "TLT", "KO", "RELIANCE.NS")


def blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    """Return the hybrid commands, but for one that needs the cluster that the sweep tests start."""
    text = "".join(blocks(page, "sh|console"))
    lines = re.findall(r"^(?:\$ )?(?:scripts/)?hybrid (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if "--dask" not in line]


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.name)


@pages_with(commands)
def test_the_commands_run_in_order(page, command, tmp_path):
    frames = made_up.market(len(TICKERS), 600).frames.values()
    (tmp_path / "prices").mkdir()
    with local_yahoo() as yahoo:
        for ticker, frame in zip(TICKERS, frames, strict=True):
            yahoo.charts[ticker] = chart(frame)
            frame.to_csv(tmp_path / f"prices/{ticker}.csv")
        for words in commands(page):
            outcome = command(*words)
            assert outcome.status == 0, (words, outcome.err)


@pages_with(lambda page: blocks(page, "python"))
def test_the_snippets_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


def test_the_readme_shows_what_the_demo_prints(command):
    (shown,) = blocks(ROOT / "README.md", "text")
    assert command("demo").out.startswith(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_setting_is_listed_with_its_default():
    page = (ROOT / "docs/commands.md").read_text()
    listed = dict(re.findall(r"^\| `(--[\w-]+)[^`]*` \| (\S+) \|", page, re.MULTILINE))
    assert list(listed) == [flag(setting.name) for setting in fields(Settings)]
    for setting in fields(Settings):
        shown = listed[flag(setting.name)]
        if setting.type is bool:
            assert shown == ("on" if setting.default else "off")
        elif setting.default != ():
            assert setting.type(shown) == setting.default
