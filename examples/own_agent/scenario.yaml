name: own-agent
description: Seats the agent in agent.py among rule traders. It runs that file's code.
seed: 7
ticks: 10

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: fundamental, count: 10}
  - {kind: noise, count: 20}
  - kind: agent
    name: mine
    factory: agent.py:build
    persona: You are patient, and buy only what your estimate says is cheap.
