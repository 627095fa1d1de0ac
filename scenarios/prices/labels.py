"""What the heading of a column in a price file says that it holds."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ...runtime.tables.reading import key_of


class Holds(Enum):
    """The kinds of figure that a heading may name."""

    CLOSE = auto()
    PRICE = auto()
    """A price that serves as the close if there is no other."""
    ADJUSTED = auto()
    OTHER = auto()
    """A figure that is not a closing price."""
    UNKNOWN = auto()


class Label(NamedTuple):
    """What a heading says of its column."""

    holds: Holds
    symbol: str = ""
    """As in `AAPL.Close`."""


_NAMES = {
    Holds.CLOSE: "close closelast closing closeprice closingprice priceclose dailyclose schluss schlusskurs cloture "
    "coursdecloture cierre preciodecierre chiusura fechamento slot slotkoers slutkurs stangningskurs zamkniecie "
    "kurszamkniecia clot zaver zaroar lukkekurs sluttkurs kapanis kapan\u0131ş "
    "закрытие ценазакрытия 收盘 收盘价 收盤價 終値 종가",
    Holds.PRICE: "price prices last lastprice pxlast lasttradedprice ltp settle settlement settlementprice nav value "
    "rate prc shareprice stockprice kurs preis zuletzt letzter dernier cours prix ultimo precio prezzo preco koers "
    "цена unitprice navpershare senast siste şimdi",
    Holds.ADJUSTED: "adjclose adjustedclose closeadj closeadjusted adjusted adjcloseprice adjustedcloseprice "
    "adjustedclosingprice adjprice adjustedprice 調整後終値",
    Holds.OTHER: "no id index row unnamed year month day weekday time trades turnover marketcap dividends stocksplits "
    "eroffnung erster hoch tief volumen umsatz ouverture haut bas apertura maximo minimo abertura",
}
_BY_KEY = {key_of(name): holds for holds, names in _NAMES.items() for name in names.split()}
_OTHER_WORDS = frozenset(
    "open opening high low vol volume bid ask change chg return returns prev previous prior yesterday average avg "  # noqa: SIM905
    "vwap spread time date pct percent diff dividend split shares quantity".split()
)
_UNIT = re.compile(r"\([^(),]*\)|\[.*\]|^\d\w?\. |[ _](in )?(usd|eur|gbp|jpy|chf|inr|cad|aud|cny)$", re.IGNORECASE)
_DATE = re.compile(
    r".*(date|datum|timestamp).*|time|day|dt|ds|t|unix|epoch|opentime|period|month|tag|fecha|data|dato|дата|日期|日付"
)
_DATE_PARTS = ("year yyyy jahr annee ano anno 年", "month mm monat mois mes mese 月", "day dd tag jour dia giorno 日")
_SPLITS = ("stocksplits", "stocksplit", "splits", "split", "splitcoefficient", "splitfactor", "splitratio")
_CURRENCY = frozenset(
    "currency currencycode pricecurrency ccy crncy cur curr curcdd unit wahrung devise divisa moneda moeda valuta "  # noqa: SIM905
    "waluta".split()
)
_SYMBOLS = ("symbol", "symbols", "ticker", "tickers", "tickersymbol", "stocksymbol", "tic", "ric")
_SYMBOL_LIKE = ("code", "tscode", "stock", "asset", "instrument", "security", "isin", "permno", "name", "company", "id")


def label_of(heading: str) -> Label:
    """Return what a heading says that its column holds, and for which symbol."""
    # Copied from Yahoo's page, a heading brings its footnote along.
    text = _UNIT.sub("", re.sub(r"(?i)(?<=close)\s*(adjusted )?close price adjusted.*", "", heading[:200])).strip()
    if "adj" in heading.lower() and _BY_KEY.get(key_of(heading)) is Holds.ADJUSTED:
        return Label(Holds.ADJUSTED)
    if holds := _BY_KEY.get(key_of(text)):
        return Label(holds)
    words = list(re.finditer(r"[^\W_]+", text))
    spelt_out = {word[0].lower() for word in words if text.isupper() or not word[0].isupper()}  # LOW.Close is a close
    if "%" in heading or _OTHER_WORDS & spelt_out:
        return Label(Holds.OTHER)
    for count in (2, 1):
        if len(words) > count:
            before, after = text[: words[-count].start()], text[words[count - 1].end() :]
            for name, symbol in ((text[len(before) :], before), (text[: len(text) - len(after)], after)):
                holds = _BY_KEY.get(key_of(name))
                if holds in (Holds.CLOSE, Holds.ADJUSTED) or (holds and key_of(name) == "price"):
                    return Label(holds, symbol.strip(" _.-:/,()'\""))
    return Label(Holds.UNKNOWN)


def names_dates(heading: str) -> bool:
    """Return whether the heading is that of a column of dates."""
    return len(heading) <= 40 and bool(_DATE.fullmatch(key_of(heading)))


def date_parts(headings: list[str]) -> list[int]:
    """Return the columns of the year, month and day, or none if one is missing or a column has whole dates."""
    keys = [key_of(heading[:40]) for heading in headings]
    parts = [next((i for i, key in enumerate(keys) if key in names.split()), -1) for names in _DATE_PARTS]
    whole = any(names_dates(key) and key != "time" for i, key in enumerate(keys) if i not in parts)
    return [] if whole or -1 in parts else parts


def names_splits(heading: str) -> bool:
    """Return whether the heading is that of a column of split ratios."""
    return key_of(heading[:40]) in _SPLITS


def names_currency(heading: str) -> bool:
    """Return whether the heading is that of a column of currencies."""
    return key_of(heading[:40]) in _CURRENCY


def names_symbols(heading: str) -> bool:
    """Return whether the heading is that of a column of symbols."""
    return key_of(heading) in _SYMBOLS


def may_name_symbols(heading: str) -> bool:
    """Return whether the heading is one such as `Name`, which only sometimes stands over symbols."""
    return key_of(heading) in _SYMBOL_LIKE
