"""Codes with thousands of levels, and free text, from `init`: python -m benchmarks.columns [codes | text] ..."""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import dlx

from .common import DATA, DLX, print_table, run, seconds

LEVELS = (7000, 4000, 450, 350, 2300, 340, 170, 130, 70)
ROWS = 32_000


def coded_table(seed: int, pairs: bool) -> pd.DataFrame:
    """Nine whole-number codes. Each level has an effect, and with `pairs` so do the joint levels of some columns."""
    rng, logit, codes = np.random.default_rng(seed), np.full(ROWS, 2.5), []
    for count in LEVELS:
        shares = 1 / np.arange(3, count + 3)
        codes.append(rng.choice(count, ROWS, p=shares / shares.sum()))
        logit += rng.normal(0, rng.uniform(0.3, 1), count)[codes[-1]]
    for first, second in ((2, 8), (6, 7)) if pairs else ():
        logit += rng.normal(0, 1.2, (LEVELS[first], LEVELS[second]))[codes[first], codes[second]]
    names = (rng.choice(300_000, count, replace=False) for count in LEVELS)
    frame = pd.DataFrame(
        {f"code{number}": own[code] for number, (own, code) in enumerate(zip(names, codes, strict=True))}
    )
    return frame.assign(target=(rng.logistic(size=ROWS) < logit).astype(int))


def from_init(known: pd.DataFrame, *settings: str) -> float:
    """Trains into run/, and returns the seconds of both commands."""
    known.to_csv("known.csv", index=False)
    elapsed = run([*DLX, "init", "known.csv", "--target", "target", "--force"], Path())
    return elapsed + run(
        [*DLX, "train", "known.yaml", "split.ratios=3:1", *settings, "--out", "run", "--force"], Path()
    )


def codes() -> None:
    import catboost

    rows = []
    for pairs in (False, True):
        frame = coded_table(seed=int(pairs), pairs=pairs)
        known, test = frame[: ROWS * 4 // 5], frame[ROWS * 4 // 5 :]
        elapsed = from_init(known)
        own = roc_auc_score(test.target, dlx.predict("run", test).probabilities[:, 1])
        peer = catboost.CatBoostClassifier(verbose=0, cat_features=list(range(9)), allow_writing_files=False)
        peer_seconds = seconds(lambda: peer.fit(known.iloc[:, :-1], known.target))  # noqa: B023
        theirs = roc_auc_score(test.target, peer.predict_proba(test.iloc[:, :-1])[:, 1])
        rows.append(
            (
                "with pairs" if pairs else "additive",
                f"{own:.3f}",
                f"{elapsed:.0f}",
                f"{theirs:.3f}",
                f"{peer_seconds:.0f}",
            )
        )
    print_table(("nine codes", "dlx's AUC", "seconds", "CatBoost's, told the codes", "seconds"), rows)


def text() -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    reviews, rows = pd.read_csv(DATA / "app_reviews.csv.gz").rename(columns={"Positive": "target"}), []
    for size, encoders in ((6400, ["words"]), (500, ["words", "minilm"])):
        found: dict[str, list[tuple[float, float]]] = {}
        for seed in range(3):
            shuffled = reviews.sample(frac=1, random_state=seed)
            known, test = shuffled[:size], shuffled[6400:]
            for encoder in encoders:
                elapsed = from_init(known, f"data.text_encoder={encoder}")
                found.setdefault(f"dlx, {encoder}", []).append((dlx.evaluate("run", test).error, elapsed))
            for strength in (10, 100):
                words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
                peer = make_pipeline(words, LogisticRegression(C=strength, max_iter=1000))
                elapsed = seconds(lambda: peer.fit(known.reviewText, known.target))  # noqa: B023
                error = 1 - peer.score(test.reviewText, test.target)
                found.setdefault(f"TF-IDF and logistic regression, C = {strength}", []).append((error, elapsed))
        means = {name: np.mean(own, axis=0) for name, own in found.items()}
        rows += [(f"{size:,}", name, f"{error:.1%}", f"{elapsed:.1f}") for name, (error, elapsed) in means.items()]
    print_table(("rows", "model", "test error", "seconds"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in sys.argv[1:] or ("codes", "text"):
            globals()[part]()
