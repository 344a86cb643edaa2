import re

import pytest

from helpers.commands import main


@pytest.mark.parametrize("arguments", [["--help", "--lang", "zh"], ["--lang=zh", "-h"]])
def test_the_list_of_commands_follows_lang(arguments, capsys):
    assert main(arguments) == 0
    assert re.match(r"(?s)用法：.*progress +显示", capsys.readouterr().out)


@pytest.mark.parametrize("command", ["lab", "doctor", "handouts", "progress"])
def test_a_commands_help_follows_lang(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help", "--lang", "zh"])
    shown = capsys.readouterr().out
    assert (
        shown.startswith(f"用法：{command} ") and re.findall(r"[a-z]+ [a-z]+ [a-z]+", shown) == []
    )
