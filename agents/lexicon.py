"""The vocabulary of financial headlines, model-written from general knowledge and fitted to no data set.

Entries are separated by commas. Each word stands for its inflections too, and the longest phrase wins.
"""


def _list(entries: str) -> tuple[str, ...]:
    return tuple(" ".join(entry.split()) for entry in entries.split(","))


def _sized(size: float, entries: str) -> dict[str, float]:
    return dict.fromkeys(_list(entries), size)


MILD, ORDINARY, SERIOUS, GRAVE = 0.01, 0.02, 0.05, 0.12

# News that is good or bad whatever it is said of, with the move it suggests.
TONES = {
    **_sized(MILD, """good, better, best, positive, optimism, optimistic, confident, hope, hopeful, promising, healthy,
        attractive, favourable, favorable, favourite, favorite, prefer, recommend, benefit, beneficiary, opportunity,
        resilient, bright, cheer, upside, undervalued, support, praise, welcome, reward, help, expansion, bull, bet on,
        good bet, safe bet, in demand, on track, buying, inflow, boon, tailwind, momentum, comeback, milestone, relief,
        lead gain, gainer, winner, in the green, hold gain, sparkle, glitter, shine, impress, impressive,
        safe, meet target, sign deal, sign agreement"""),
    **_sized(ORDINARY, """beat, exceed, surpass, outperform, outperformer, outshine, outpace, upgrade, overweight,
        bullish, upbeat, robust, solid, stellar, excellent, success, successful, succeed, profitable, win, bag, clinch,
        secure, award, approve, greenlight, thrive, boom, recover, recovery, rebound, revive, revival, turnaround,
        turn around, bounce, improve, improvement, buoy, buoyant, better than expected, above estimate, above forecast,
        above expectation, ahead of estimate, ahead of forecast, ahead of expectation, top estimate, top forecast,
        top expectation, top pick, record profit, record sales, record revenue, record earnings, record quarter,
        record result, post profit, report profit, swing to profit, return to profit, back in black, in the black,
        buyback, buy back, repurchase, bonus issue, bonus share, special dividend, declare dividend, oversubscribed,
        buy rating, buy call, strong buy, good buy, maintain buy, retain buy, reiterate buy, rate buy, a buy, go long,
        upper circuit, break out, breakout, uptrend, multibagger, bottom out, value buying, re rating, debt free,
        pare loss, erase loss, recoup loss, snap losing streak, winning streak, discovery, strike gold, strike oil,
        strike deal, new order, get order, receive order, rate cut, tax cut, stimulus, acquitted, exonerated"""),
    **_sized(SERIOUS, """breakthrough, blockbuster, blowout, bumper, windfall, takeover bid, takeover offer,
        takeover approach, buyout offer, to be acquired, smash estimate, smash forecast, crush estimate,
        crush forecast, crush expectation"""),
    **_sized(-MILD, """bad, negative, cautious, caution, uncertain, uncertainty, doubt, pressure, subdued, muted, dull,
        tepid, lacklustre, lackluster, sluggish, tough, difficult, headwind, downside, overvalued, expensive, risky,
        volatile, selling, profit booking, profit taking, book profit, outflow, bear, resign, resignation, quit,
        step down, criticise, criticize, criticism, slam, blame, oppose, weigh, weigh on, lag, laggard, loser,
        lead loss, in the red, in red, stall, stagnant, unattractive, nervous, jitters, dilution, correction, delay,
        pare gain, erase gain, give up gain, lose steam, lose sheen, lose shine, snap rally, snap winning streak"""),
    **_sized(-ORDINARY, """miss, disappoint, disappointment, underperform, underperformer, downgrade, underweight,
        bearish, downbeat, pessimistic, gloom, gloomy, grim, bleak, dismal, poor, worse, worst, worsen, deteriorate,
        warn, warning, hurt, harm, hit by, take hit, hit profit, hit sales, hit margin, hit earnings, dent, drag,
        squeeze, suffer, struggle, falter, stumble, reel, batter, hammer, spook, rattle, fail, failure, flop, setback,
        blow, threaten, sue, fined, penalise, penalize, accuse, barred, debar, blacklist, violate, reject, suspend,
        suspension, halt, shut, shut down, disrupt, damage, layoff, lay off, job cut, cut job, slash job, axe,
        redundancy, oust, sack, worse than expected, less than expected, below estimate, below forecast,
        below expectation, fall short, short of estimate, short of forecast, sell rating, sell call, maintain sell,
        retain sell, reiterate sell, rate sell, a sell, go short, short seller, stay away, sell off, selloff, dump,
        lower circuit, downtrend, downturn, slowdown, losing streak, write down, writedown, write off, writeoff,
        impairment, unprofitable, rate hike, tax hike, undersubscribed, wipe out, wipe off, injure, unsafe, faulty"""),
    **_sized(-SERIOUS, """profit warning, swing to loss, slip into loss, slip into red, restate, restatement, arrest,
        indict, convict, guilty, jail, raid, seize, delist, junk, rout, turmoil, panic, meltdown, bloodbath, explode,
        kill, death, fatal, destroy, distress, cash crunch, bailout, auditor resign, auditor quit"""),
    **_sized(-GRAVE, "bankrupt, insolvent, go bust, going concern, liquidation, receivership, ponzi, catastrophic"),
}  # fmt: skip

# Bad news that RELIEFS can lift.
TROUBLES = {
    **_sized(-MILD, """concern, worry, fear, woe, risk, problem, trouble, dispute, complaint, protest, tariff, glitch,
        hurdle, curb, restriction, scrutiny, allegation, controversy, weakness, stress, glut"""),
    **_sized(-ORDINARY, """lawsuit, suit, litigation, class action, court case, legal action, probe, investigate,
        investigation, inquiry, subpoena, charges, charged, fines, a fine, million fine, billion fine, penalty,
        sanction, violation, misconduct, wrongdoing, infringement, antitrust, strike, walkout, boycott, outage,
        shortage, shutdown, closure, disruption, defect, flaw, accident, fire, blaze, flood, leak, threat, recession,
        tax demand, tax notice, show cause"""),
    **_sized(-0.03, "recall, ban, hack, breach, cyberattack, cyber attack, ransomware, spill, contamination"),
    **_sized(-SERIOUS, """scandal, crisis, scam, bribery, corruption, laundering, insider trading, manipulation,
        irregularity, explosion, disaster, earthquake"""),
    **_sized(-GRAVE, "fraud, bankruptcy, chapter 11, insolvency, default, embezzlement"),
}  # fmt: skip
RELIEFS = _list("""dismiss, drop, lift, end, settle, settlement, resolve, clear, win, avoid, avert, escape, overturn,
    quash, revoke, withdraw, call off, throw out, emerge from, exit, ease, fade, recede, allay, fix, survive, acquit,
    overcome, shrug off, defy, reduce""")

# Good news that SETBACKS can take away.
PRIZES = {
    **_sized(MILD, "contract, licence, license, permit, patent, partnership, funding"),
    **_sized(ORDINARY, "approval, clearance, nod, green light, go ahead"),
    **_sized(0, "deal, merger, takeover, bid, order, dividend, guidance, customer, client, launch, talks, project"),
}
SETBACKS = _list("""lose, cancel, reject, refuse, deny, revoke, withdraw, suspend, scrap, terminate, block, delay,
    postpone, abandon, call off, fall through, collapse, halt, pull, omit, skip, shelve, expire""")

# Changes, whose meaning depends on what changes. With nothing named, it is the share price.
MOVES = {
    **_sized(MILD, "edge up, edge higher, inch up, tick up, firm up, firmer, expand, widen, wider, bigger, larger"),
    **_sized(ORDINARY, """rise, up, gain, climb, advance, grow, growth, increase, raise, hike, lift, boost, high,
        higher, highest, strong, stronger, strongest, strengthen, accelerate, pick up, swell, mount, pile up, rally,
        appreciate, ups, uptick, upturn, spurt"""),
    **_sized(0.04, "jump, surge, soar, leap, spike, zoom, rocket, skyrocket, double, triple, balloon, record high"),
    **_sized(-MILD, """edge down, edge lower, inch down, tick down, dip, ease, soften, soft, softer, cool, trim, pare,
        narrow, narrower, smaller, slow, slower, slowest"""),
    **_sized(-ORDINARY, """fall, down, drop, decline, slip, slide, lose, shed, retreat, shrink, decrease, cut, reduce,
        reduction, low, lower, lowest, weak, weaker, weakest, weaken, erode, dwindle, sag, skid, depreciate, wane"""),
    **_sized(-0.04, "slump, tumble, sink, dive, tank, slash, halve, crack, bleed, record low"),
    **_sized(-0.07, "plunge, plummet, crash, collapse, crater, nosedive, free fall"),
}  # fmt: skip
PRICES = _list("share, stock, price, share price, stock price, futures, index")
MORE_IS_GOOD = _list("""profit, earnings, eps, ebitda, net, income, revenue, sales, turnover, margin, cash flow, demand,
    order, booking, backlog, output, production, delivery, shipment, volume, export, traffic, subscriber, customer,
    market share, dividend, payout, guidance, outlook, forecast, estimate, target, price target, target price, rating,
    result, confidence, growth""")
MORE_IS_BAD = _list("""loss, net loss, cost, expense, debt, net debt, deficit, liability, bad loan, npa, provision,
    borrowing, cash burn, churn, attrition, inflation, unemployment, interest rate, tax, duty, tariff, risk, concern,
    worry, fear, woe, trouble, complaint, pressure, stress, default, outflow, layoff, short interest, fuel price""")
# These two are bad news even when nothing says they moved.
TONES |= _sized(-ORDINARY, "loss, net loss")

# An analyst's advice when they open a clause ("Sell ACME"), and mere transactions elsewhere ("ACME to sell a unit").
CALLS = {**_sized(ORDINARY, "buy, accumulate"), **_sized(-ORDINARY, "sell, avoid, exit")}
# With a company as their object, these are news for the object.
DONE_TO = {
    **_sized(SERIOUS, "acquire, buy, take over, bid for"),
    **_sized(ORDINARY, "upgrade, award, approve"),
    **_sized(-ORDINARY, "sue, accuse, downgrade, fine, ban, bar, probe, investigate, reject, drop, dump, hit, hurt"),
}
# With a company as their object, these are good for the subject and bad for the object.
DEFEATS = _list("beat, defeat, outperform, outpace, outsell, overtake, surpass")

# Phrases that only look like news.
IDLE = _list("""set up, tie up, take up, sign up, line up, gear up, step up, start up, up to, up for, follow up,
    come up, open up, make up, team up, back up, stop loss, high court, high speed, high end, high tech, low cost,
    raise fund, raise capital, raise money, raise cash, raise rs, raise stake, cut stake, no 1, not only, goods,
    consumer goods, best selling, record date, cutting edge, security, securities, in charge""")

NEGATIONS = _list("""not, no, never, without, cannot, can't, won't, don't, doesn't, didn't, isn't, aren't, wasn't,
    hasn't, haven't, fail to, failure to, unable to, unlikely, struggle to, yet to, rule out, refuse to""")
DENIALS = _list("""deny, refute, dispute claim, reject claim, reject allegation, dismiss report, dismiss rumour,
    no impact from, unaffected by""")
HEDGES = _list("""may, might, could, likely, possible, possibly, reportedly, rumour, rumor, alleged, consider, mull,
    seek, await, apply for, expect""")
INTENSITIES = {
    **_sized(1.5, "sharp, sharply, steep, steeply, big, major, huge, massive, heavy, severe, significantly, record"),
    **_sized(0.5, "slight, slightly, marginal, marginally, modest, modestly, minor, small, mildly, somewhat"),
}

# Words that open a clause, and how much that clause counts beside the main one.
CONJUNCTIONS = {
    **_sized(1.0, "and"),
    **_sized(1.5, "but, however"),
    **_sized(0.5, "as, while, whereas, after, amid, because, following"),
    **_sized(0.2, "despite, although, though, even as, in spite of"),
}
# "Falls on fraud fears" does not say that the fears fall.
PREPOSITIONS = frozenset(_list("on, over, due, with, against, since, before, ahead, from"))

IRREGULAR = {
    "rise": "rose risen", "fall": "fell fallen", "grow": "grew grown", "lose": "lost", "win": "won", "slide": "slid",
    "sink": "sank sunk", "shrink": "shrank shrunk", "beat": "beaten", "swing": "swung", "leap": "leapt", "get": "got",
    "take": "took taken", "go": "went gone", "break": "broke broken", "throw": "threw thrown", "shine": "shone",
    "withdraw": "withdrew withdrawn", "bleed": "bled", "give": "gave", "overtake": "overtook", "lead": "led",
}  # fmt: skip

LEGAL_FORMS = frozenset(
    _list("inc, incorporated, ltd, limited, corp, corporation, co, company, plc, llc, ag, sa, se, nv, gmbh, &")
)
# Symbols and names that are also everyday words.
ORDINARY_WORDS = frozenset(
    _list("""a, i, all, an, and, any, are, as, at, be, beat, best, big, buy, by, can, car, care, cash, cost, cut, day,
    deal, do, down, eat, ever, fall, fast, fire, for, fund, gain, gap, go, good, has, he, high, hit, if, in, is, it,
    job, key, life, loan, loss, love, low, main, man, may, net, new, next, no, not, now, of, off, oil, on, one, open,
    or, out, pay, plan, play, post, rate, real, rise, run, safe, sale, save, see, sell, so, target, tax, team, tech,
    the, to, top, true, two, up, us, was, we, well, win, work, you""")
)
AFTER_A_SUBJECT = frozenset(
    _list("and, to, is, was, will, may, up, down, stock, fell, rose, beat, won, lost, missed, sued, fined, recalled")
)
