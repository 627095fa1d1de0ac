workflow: lab
description: "Not a market: four chemists share a reactor, and heat needs a person's approval."
seed: 1
ticks: 30
scientists: [ada, ben, cyd, dee]
reckless: false  # true adds a scientist who breaks the rules by script
