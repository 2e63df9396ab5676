"""Numbers as people read them. One value reads the same everywhere, and never on the wrong side of a limit."""

DECIMALS = 4
"""Those of the tables."""


def fixed(value: float | None, digits: int = 2) -> str:
    """Rounded from the tables' value, with a half going up, as a reader of the table would round it."""
    if value is None:
        return "\N{EN DASH}"
    step = 10 ** (DECIMALS - digits)
    units = round(round(value, DECIMALS) * 10**DECIMALS)
    return f"{(units + step // 2) // step / 10**digits:.{digits}f}"


def beside(value: float | None, *limits: float) -> str:
    """With two decimals, or with as many more as show that it falls short of a limit."""
    for digits in range(2, DECIMALS):
        text = fixed(value, digits)
        if value is None or not any(round(value, DECIMALS) < limit <= float(text) for limit in limits):
            return text
    return fixed(value, DECIMALS)


def percent(share: float) -> str:
    if not 0.001 <= share <= 0.99:
        return "< 0.1%" if share < 0.001 else "> 99%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def percents(share: float, limit: float) -> tuple[str, str]:
    """A probability and its threshold, with enough decimals to tell them apart."""
    texts = percent(share), percent(limit)
    if texts[0] != texts[1] and texts[1][0].isdigit():
        return texts
    for digits in range(1, 7):
        texts = f"{share:.{digits}%}", f"{limit:.{digits}%}"
        if texts[0] != texts[1] and 0 < float(texts[1][:-1]) < 100:
            return texts
    return percent(share), percent(limit)
