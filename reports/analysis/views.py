"""The market's tables for a notebook. The ledger holds money as integers, and these hold it in currency."""

from ...evals.analysis import View

VIEWS = {
    "prices": View("each asset and tick. Prices are in currency per share.", "select * from prices"),
    "orders": View("each order. `price` is in currency per share.", "select * from orders"),
    "trades": View("each trade. `price` is in currency per share.", "select * from trades"),
    "accounts": View(
        "each cohort and tick, from the opening at tick 0. Money is in currency.",
        """select now.tick, name as cohort, role, agents, now.equity / 1e4 as equity,
            (now.equity - opening.equity) / 1e4 as pnl, now.realised / 1e4 as realised,
            now.unrealised / 1e4 as unrealised, now.fees / 1e4 as fees
        from marks as now cross join cohorts on id = now.cohort
            cross join marks as opening on opening.tick = 0 and opening.cohort = now.cohort""",
    ),
    "days": View("each tick that follows a day of real history.", "select * from days"),
}
