"""What the corpus's apps share. Each other file has a `faulty` graph and its `repaired` twin."""

import operator
import os
from itertools import pairwise
from typing import Annotated, Any, TypedDict

import requests
from langgraph.graph import END, START, StateGraph

URL = os.environ["SHOP_URL"]


class State(TypedDict, total=False):
    order: int
    value: Any
    approved: bool
    log: Annotated[list, operator.add]


def post(path, body, key=None):
    return requests.post(URL + path, json=body, headers={"Idempotency-Key": key} if key else {}).json()


def chain(**nodes):
    builder = StateGraph(State)
    for name, node in nodes.items():
        builder.add_node(name, node)
    for source, target in pairwise([START, *nodes, END]):
        builder.add_edge(source, target)
    return builder
