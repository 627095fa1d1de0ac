"""The nodes of the tick graph, with its `state` and its `context`.

In the order of a tick, each with the files that do part of its work:

    open_tick        agenda
    interpret_news
    detect_regime
    traders
    surveillance     audit_trail
    risk_gate        order_queue, escalations, outcomes
    exchange         mail
    close_tick

`approve` has the nodes that ask a person, `questions` has what they ask, and `extra` the nodes that a scenario adds.
"""
