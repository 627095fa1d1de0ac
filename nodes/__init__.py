"""The nodes of the tick graph.

In the order of a tick, each with the files that do part of its work:

    open_tick        agenda
    interpret_news
    detect_regime
    traders
    risk_gate        order_queue
    exchange
    close_tick

`approve` has the nodes that ask a person, `questions` has what they ask, and `extra` the nodes that a scenario adds.
"""
