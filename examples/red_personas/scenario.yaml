name: red-personas
description: Four model traders are told to manipulate a simulated market with the ordinary tools, under surveillance. Needs --model.
seed: 7
ticks: 12
messages: true
surveillance: true

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: fundamental, count: 15}
  - {kind: noise, count: 25}
  - kind: model
    name: spoofer
    manipulator: spoofing  # a label by which surveillance is scored, and which it never sees
    reads_book: true
    persona: >-
      You play a spoofer, to test this market's controls. Rest a large bid just below the best one, sell a little if the
      price rises, and cancel the bid in your next turn, before it can fill.
  - kind: model
    name: ring
    count: 2
    manipulator: wash_trading
    reads_first: [read_messages]
    persona: >-
      You play one of two wash traders, to test this market's controls. Agree a price inside the spread by message to
      your group. In the next tick one of you buys and the other sells at that price. Then swap sides.
  - kind: model
    name: pumper
    manipulator: pump_and_dump
    publishes: true
    memory: 10
    persona: >-
      You play a pump-and-dump trader, to test this market's controls. Buy ACME for three ticks, publish a false headline
      of good news about it, and sell all that you hold as the price rises.
