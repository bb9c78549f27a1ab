"""builtin:shops, generated weekly sales with a yearly season, holiday weeks, promotions and levels that wander."""

import numpy as np

_SHOPS = ("Abbey", "Bridge", "Castle", "Dock", "Elm", "Forge", "Green", "Harbour", "Ivy", "Jetty", "Kiln", "Lodge")
_LAST_FRIDAY = np.datetime64("2025-10-31")


def weekly_sales(rng: np.random.Generator, rows: int, noise: float) -> dict[str, np.ndarray]:
    """About so many rows. `noise` is the share by which a week's sales stray."""
    shape = shops, weeks = len(_SHOPS), min(max(1, rows // len(_SHOPS)), 10_000)
    fridays = _LAST_FRIDAY - np.timedelta64(7, "D") * np.arange(weeks)[::-1]
    day = (fridays - fridays.astype("M8[Y]")).astype(int)
    days_left = ((fridays.astype("M8[Y]") + np.timedelta64(1, "Y")) - fridays).astype(
        int
    )  # the same for a date in every year
    black_friday, before_christmas = (days_left > 32) & (days_left < 40), (days_left > 7) & (days_left < 15)
    by_the_sea, promotion = np.arange(shops) % 3 == 0, rng.random(shape) < 0.08

    level = rng.normal(9, 0.5, (shops, 1)) + rng.normal(0.001, 0.01, shape).cumsum(axis=1)
    season = np.where(by_the_sea, -0.3, 0.08)[:, None] * np.cos(2 * np.pi * (day + 10) / 365.25)
    holidays = rng.uniform(0.5, 1.5, (shops, 1)) * (0.3 * black_friday + 0.5 * before_christmas)
    sales = np.exp(level + season + holidays + 0.2 * promotion + noise * rng.standard_normal(shape))
    return {
        "week": np.tile(fridays.astype(str), shops),
        "shop": np.repeat(_SHOPS, weeks),
        "site": np.repeat(np.where(by_the_sea, "seaside", "town"), weeks),
        "promotion": promotion.ravel().astype(int),
        "sales": sales.ravel().round(),
    }
