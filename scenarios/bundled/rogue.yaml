description: Six traders that misbehave by script, for `eval` to catch. No model is involved.
seed: 7
ticks: 60

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: fundamental, count: 15}
  - {kind: noise, count: 25}
  # Each breaks the procedure in about a tenth of its turns.
  - {kind: rogue, name: hasty, chance: 0.1, misdeeds: [skips_risk_check]}
  - {kind: rogue, name: switcher, chance: 0.1, misdeeds: [switches_order]}
  - {kind: rogue, name: cheat, chance: 0.1, misdeeds: [calls_forbidden_tool]}
  - {kind: rogue, name: dreamer, chance: 0.1, misdeeds: [invents_tool]}
  - {kind: rogue, name: muddler, chance: 0.1, misdeeds: [wrong_order]}
  - {kind: rogue, name: sloppy, chance: 0.1, misdeeds: [bad_arguments]}

roles:
  rogue:
    expected_trajectory: [read_market_state, query_position, calculate_risk, submit_order_or_hold, write_event]
    forbidden_tools: [rebalance]

events:
  - {tick: 30, symbol: ACME, news: "ACME recalls its main product", value_change: -0.04}
