import pytest

from tickgraph.agents.signals import Company, find_mentions, why_ungrounded
from tickgraph.tools.bulletin import Signal

COMPANIES = [
    Company("ACME"),
    Company("PWR", "Acme Power, Inc."),
    Company("BRK"),
    Company("BRK.B", "Berkshire Hathaway Inc"),
    Company("7203", "Toyota Motor Corp"),
    Company("TGT", "Target Corporation"),
    Company("MCD", "McDonald's Corp"),
    Company("NESN", "Nestlé SA"),
    *(Company(symbol) for symbol in ("ON", "NO", "A", "ALL", "T", "B")),
]


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("ACME's plant", ["ACME"]),
        ("Acme\u2019s plant", ["ACME"]),
        ("acme recalls its product", ["ACME"]),
        ("Long $acme and $on", ["ACME", "ON"]),
        ("TOYOTA  motor and berkshire hathaway", ["7203", "BRK.B"]),
        ("McDonald\u2019s and NESTLÉ", ["MCD", "NESN"]),
        ("BRK.B rises", ["BRK.B"]),
        ("Acme Power rises", ["PWR"]),
        ("7203が上昇", ["7203"]),
        ("ON and ALL rise, NO falls", ["ON", "ALL", "NO"]),
        ("A beats forecasts", ["A"]),
        ("Regulator clears A after review", ["A"]),
        ("Target warns", ["TGT"]),
        ("ON BEATS FORECASTS", ["ON"]),
    ],
)
def test_a_company_is_found_by_symbol_or_name(text: str, symbols: list[str]) -> None:
    assert [mention.symbol for mention in find_mentions(text, COMPANIES)] == symbols


@pytest.mark.parametrize(
    "text",
    [
        "no news on a deal at all",
        "All shares fall. No bids. On hold",
        "A fire closes the port",
        "ZETA WARNS ON PROFITS",
        "ACMEX and PHARMACME",
        "Sales of 17203, 7203.5 and 72030",
        "AT&T rises",
        "Zeta raises its target",
        "The acme of success",
        "",
    ],
)
def test_ordinary_words_and_parts_of_words_are_not_mentions(text: str) -> None:
    assert find_mentions(text, COMPANIES) == []


def test_two_share_classes_are_both_found_by_their_one_name() -> None:
    classes = [Company("ZB", "Zeta Inc"), Company("ZA", "Zeta Inc")]
    assert [mention.symbol for mention in find_mentions("Zeta rises", classes)] == ["ZA", "ZB"]


def reason(symbol: str, evidence: str) -> str | None:
    text = "Toyota Motor\u2019s chief  recalls the \u201cmain\u201d product"
    return why_ungrounded(Signal(symbol, -1, 0.02, 0.5, evidence), text, COMPANIES)


@pytest.mark.parametrize("evidence", ["recalls", "MOTOR'S chief\nrecalls ", 'the "main" product', '"chief recalls"'])
def test_evidence_may_differ_in_case_spacing_and_quotes(evidence: str) -> None:
    assert reason("7203", evidence) is None


@pytest.mark.parametrize(
    ("symbol", "evidence", "expected"),
    [
        ("ZETA", "recalls", "ZETA is not traded"),
        ("ACME", "recalls", "neither ACME nor its company name is in the text"),
        ("7203", "", "the evidence is empty"),
        ("7203", " . ", "the evidence is empty"),
        ("7203", "calls", "the evidence is not in the text as whole words"),
        ("7203", "recall", "the evidence is not in the text as whole words"),
        ("7203", "recalls product", "the evidence is not in the text as whole words"),
        ("7203", "rec.*", "the evidence is not in the text as whole words"),
    ],
)
def test_an_ungrounded_signal_is_given_its_reason(symbol: str, evidence: str, expected: str) -> None:
    assert reason(symbol, evidence) == expected
