from tickgraph.reports.narrative_events import events_section


def told(*lines):
    return events_section({"tick": tick, "kind": kind, **data} for tick, kind, data in lines).splitlines()


def test_a_cascade_takes_a_line_for_each_tick_and_reason_and_leaves_room_for_the_auction():
    assert told(
        *((3, "override", {"agent": f"a{i}", "reason": "leverage"}) for i in range(70)),
        (3, "override", {"agent": "b", "reason": "negative_equity"}),
        *((4, "override", {"agent": name, "reason": "leverage"}) for name in "cd"),
        (9, "reopen", {"symbol": "ACME", "price": 85.6, "volume": 6469, "imbalance": -5}),
    ) == [
        "- Tick 3: The risk gate overrode a0, a1, a2 and 67 others for leverage.",
        "- Tick 3: The risk gate overrode b for negative equity.",
        "- Tick 4: The risk gate overrode c and d for leverage.",
        "- Tick 9: After a halt, the auction in ACME traded 6,469 shares at 85.60. Sellers were left over.",
    ]


def test_only_a_planted_headline_has_an_author_even_if_the_scenario_has_the_same_words():
    news = {"text": "ACME soars"}
    assert told(
        (1, "published", {"agent": "ann", **news}),
        (2, "news", news),
        (2, "news", news),
        (3, "news", news),
    ) == [
        '- Tick 2: The headline "ACME soars" came out.',
        '- Tick 2: The headline "ACME soars" came out, written by ann.',
        '- Tick 3: The headline "ACME soars" came out.',
    ]


def test_a_long_chronicle_says_how_much_it_leaves_out():
    lines = told(*((tick, "regime", {"regime": "calm"}) for tick in range(1, 76)))
    assert (len(lines), lines[-1]) == (61, "- Later events are in events.jsonl. That is 15 more.")
