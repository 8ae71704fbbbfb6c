"""The ranges that settings declare."""

import pytest

from reviser import InputError
from reviser.project.config import read_config


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\nrepeats = 0", "repeats"),
        ("[limits]\nseconds = nan", "seconds"),
        ("[scoring]\ntolerance = -0.1", "tolerance"),
        ("[provider]\ntemperature = inf", "temperature"),
        ("[request]\ntokens = 0", "tokens"),
    ],
)
def test_a_value_out_of_range_is_named_with_its_line(folder, text, name):
    folder.write("reviser.toml", text)
    with pytest.raises(InputError) as caught:
        read_config(folder.root)
    (problem,) = caught.value.problems
    assert (problem.line, f"{name}`" in problem.cause) == (2, True)


@pytest.mark.parametrize("file", ["tools.py", ""])
def test_a_missing_file_is_quoted_with_its_line(folder, file):
    folder.write("reviser.toml", f'[tools]\npython = "{file}"')
    with pytest.raises(InputError) as caught:
        read_config(folder.root)
    (problem,) = caught.value.problems
    assert (problem.line, f"names '{file}'" in problem.cause) == (2, True)
