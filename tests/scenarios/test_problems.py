import pytest
from pydantic import BaseModel

from tickgraph.checkpoints.errors import InputError
from tickgraph.runtime.settings.problems import validate
from tickgraph.scenarios.risk import RiskChange


class Sizes(BaseModel):
    sizes: list[int]


def test_text_is_converted_by_type_without_changing_the_callers_data():
    edit = {"max_position": "1e3"}
    assert validate(RiskChange, edit, "--set").max_position == 1000
    assert edit == {"max_position": "1e3"}


def test_problems_are_listed_together_with_misspelt_keys_first():
    with pytest.raises(InputError) as caught:
        validate(RiskChange, {"max_leverage": "0", "max_postion": "5"}, "--set")
    assert str(caught.value).splitlines() == [
        "2 problems:",
        "  --set: max_postion: unknown key. Did you mean 'max_position'?",
        "  --set: max_leverage: found 0; expected more than 0. (Gross exposure, open orders included, over equity.)",
    ]


def test_only_the_first_ten_problems_are_shown():
    with pytest.raises(InputError, match="25 problems, the first 10 shown") as caught:
        validate(Sizes, {"sizes": ["big"] * 25}, "edit")
    assert len(str(caught.value).splitlines()) == 11


def test_data_that_contains_itself_is_refused():
    sizes = []
    sizes.append(sizes)
    with pytest.raises(InputError, match="contain itself"):
        validate(Sizes, {"sizes": sizes}, "edit")
