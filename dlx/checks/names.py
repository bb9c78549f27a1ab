"""What a column's name suggests. It is only ever one sign among several."""

import re

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|#")


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


IDENTIFIER = _vocabulary("id uid uuid guid pid nr no num number # key serial name")
INDIVIDUAL = _vocabulary(
    "subject subj patient pt participant person individual respondent volunteer speaker writer student pupil child "
    "worker employee athlete player animal mouse rat pig cow chick specimen donor household"
)
# New rows will share these. The houses of one zip code are alike, but new houses stand in the same places.
SHARED_CODE = _vocabulary(
    "zip zipcode postcode postal town city district county neighborhood neighbourhood region area type category class "
    "title role job occupation department division brand make model grade level family genre product"
)
# In order of size. Each is a unit's usual spellings.
TIME_UNITS = tuple(
    map(
        _vocabulary,
        (
            "year yr yyyy jahr anno ano annee",
            "half semester",
            "quarter qtr",
            "month mon mo mnth mm monat mes mois",
            "week wk",
            "day dd tag dia jour",
            "hour hr hh",
            "minute",
        ),
    )
)
TIME = frozenset().union(*TIME_UNITS) | _vocabulary(
    "time timestamp date datetime period step epoch t ts created updated visit wave round session days weeks months"
)
# When something about a row began, which is not when the row was recorded.
ORIGIN = _vocabulary(
    "birth birthday birthdate born dob hire hired built build founded release released manufactured expiry expires "
    "since joined model remod renovated"
)
LATITUDE, LONGITUDE = _vocabulary("lat latitude"), _vocabulary("lon lng long longitude")
# Measurements that nobody has none of, unless another word makes them an amount, as in `weight_loss`.
NEVER_ZERO = _vocabulary("age height weight bmi mass pressure pulse glucose cholesterol year") | LATITUDE | LONGITUDE
AMOUNT = _vocabulary("gain loss change diff difference delta per of")


def words_of(name: str) -> list[str]:
    """`orderDate`, `order_date` and `Order Date` agree."""
    return [word.casefold() for word in _WORDS.findall(name)]


def says(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words_of(name))
