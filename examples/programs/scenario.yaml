name: program
description: Seats the program bare_clients.py among rule traders. It starts that program for each turn.
seed: 7
ticks: 10

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: fundamental, count: 10}
  - {kind: noise, count: 20}
  - {kind: command, name: mine, run: [python, bare_clients.py]}
