"""Accuracy of the rule-based news interpreter on labelled headlines.

The data is single-entity headlines from SEntFiN 1.0 (Sinha, Kedas, Kumar and Malo, 2022), read from
news/headlines.csv in the folder that TICKGRAPH_REFERENCE_DATA names. Only totals are printed: the figure means
something only while nobody fits the lexicon to these rows.
"""

import csv
import os
import sys
from collections import Counter
from pathlib import Path

from tickgraph.agents.news_rules import interpret
from tickgraph.agents.signals import Company


def predict(headline: str, entity: str) -> str:
    signals = interpret(headline, [Company(symbol=entity, name=entity)])
    if not signals:
        return "neutral"
    return "positive" if signals[0].direction > 0 else "negative"


def main() -> None:
    folder = os.environ.get("TICKGRAPH_REFERENCE_DATA")
    path = Path(folder or "") / "news" / "headlines.csv"
    if not folder or not path.is_file():
        sys.exit("Set TICKGRAPH_REFERENCE_DATA to a folder that holds news/headlines.csv.")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = Counter(row["label"] for row in rows)
    if set(labels) != {"positive", "negative", "neutral"}:
        sys.exit(f"{path}: expected the labels positive, negative and neutral, found {sorted(labels)[:5]}.")
    correct = sum(predict(row["headline"], row["entity"]) == row["label"] for row in rows)
    label, count = labels.most_common(1)[0]
    print(f"accuracy {correct / len(rows):.4f}")
    print(f"n        {len(rows)}")
    print(f"baseline {count / len(rows):.4f} (always {label})")


if __name__ == "__main__":
    main()
