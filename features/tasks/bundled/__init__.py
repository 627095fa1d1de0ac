"""The seven tasks. Each file has a generator, a reference policy and a grader."""

from .arbitrage import Arbitrage
from .hostile import Hostile
from .read_news import ReadNews
from .rebalance import Rebalance
from .reconcile import Reconcile
from .second_look import SecondLook
from .work_order import WorkOrder

TASKS = WorkOrder(), ReadNews(), Rebalance(), Arbitrage(), Reconcile(), Hostile(), SecondLook()
