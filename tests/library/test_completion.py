import shutil
import subprocess

import pytest

# Calls the function that the script registered, as bash does on Tab.
PRESS_TAB = """
source hybrid.bash
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
$(complete -p hybrid | awk '{print $(NF - 1)}')
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("back", ["backtest"]),
        ("backtest --allow", ["--allow-short"]),
        ("backtest --rule max", ["max-q", "max-sarsa"]),
        ("backtest --preset t", ["thesis"]),
        ("backtest hy", ["hybrid.bash"]),
        ("account set --model hy", ["hybrid.bash"]),
    ],
)
def test_bash_completes_commands_flags_choices_and_files(command, tmp_path, typed, offered):
    (tmp_path / "hybrid.bash").write_text(command("completion", "bash").out)
    call = ["bash", "-c", PRESS_TAB, "bash", "hybrid", *typed.split()]
    assert subprocess.run(call, capture_output=True, text=True).stdout.split() == offered


@pytest.mark.parametrize("shell", ["zsh", "fish", "tcsh", "powershell"])
def test_other_shells_get_a_script(command, shell):
    assert "allow-short" in command("completion", shell).out


def test_an_unknown_shell_is_refused(command):
    refused = command("completion", "cmd")
    assert (refused.status, refused.out) == (2, "")
    assert "zsh" in refused.err
