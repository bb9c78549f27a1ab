"""Codes with thousands of levels, and free text, from `init`: python -m benchmarks.columns [codes | text] ..."""

import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import dlx

from .common import DATA, DLX, print_table, run, seconds
from .real_tables import from_r

ROWS, EMPLOYEES = 32_000, 9500


def nested_codes(seed: int = 0) -> pd.DataFrame:
    """Requests for access, of which 6% are refused, described by nine whole-number codes.

    As in a real firm the codes nest, and most of the effect lies in pairs of them that are seen a few times.
    """
    rng = np.random.default_rng(seed)

    def uneven(count: int, size: int) -> np.ndarray:
        shares = 1 / np.arange(3, count + 3)
        return rng.choice(count, size, p=shares / shares.sum())

    def mostly(usual: np.ndarray, count: int, share: float) -> np.ndarray:
        return np.where(rng.random(len(usual)) < share, usual, uneven(count, len(usual)))

    manager = rng.choice(4300, EMPLOYEES, p=rng.dirichlet(np.full(4300, 1.5)))
    department = mostly(uneven(450, 4300)[manager], 450, 0.85)
    unit = mostly(uneven(180, 450)[department], 180, 0.8)
    title = mostly(uneven(340, 4 * 450)[4 * department + uneven(4, EMPLOYEES)], 340, 0.6)
    family = uneven(70, 340)[title]
    described = mostly((title * 7 + uneven(7, EMPLOYEES) * (department % 5)) % 2400, 2400, 0.8)
    staff = {"manager": manager, "department": department, "unit": unit, "division": uneven(130, 180)[unit]}
    staff |= {"title": title, "role": title, "family": family, "described": described}
    frame = pd.DataFrame(staff).iloc[rng.choice(EMPLOYEES, ROWS, p=rng.dirichlet(np.full(EMPLOYEES, 0.9)))]
    frame["resource"] = mostly((frame.department.to_numpy() * 97 + uneven(40, ROWS)) % 7500, 7500, 0.55)

    logit = np.zeros(ROWS)
    effects = {"resource": 0.6, "manager": 0.6, "department": 0.6, "unit": 0.5, "title": 0.5, "family": 0.4}
    effects |= {"manager title": 1.5, "resource department": 1.3, "department title": 1.0, "resource family": 0.8}
    for names, size in (effects | {"manager described": 1.0, "resource unit": 0.8}).items():
        cell = frame.groupby(names.split()).ngroup().to_numpy()
        logit -= size * rng.gamma(0.25, 4, cell.max() + 1)[cell]  # most cells are harmless, and a few are not
    logit += rng.logistic(size=ROWS)
    frame = frame.apply(lambda codes: rng.choice(300_000, codes.max() + 1, replace=False)[codes])
    return frame.assign(target=(logit > np.quantile(logit, 0.06)).astype(int))


def lecture_ratings() -> pd.DataFrame:
    """Whether a student at ETH Zürich gave a lecture the lowest mark: InstEval, from apt's r-cran-lme4."""
    frame = from_r("lme4", "InstEval").astype(int).sample(ROWS, random_state=0)
    return frame.assign(target=(frame.pop("y") == 1).astype(int))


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
    for name, frame in (("nested, generated", nested_codes()), ("lecture ratings", lecture_ratings())):
        known, test = frame[: ROWS * 4 // 5], frame[ROWS * 4 // 5 :]
        inputs = [column for column in frame if column != "target"]
        elapsed = from_init(known)
        ours = roc_auc_score(test.target, dlx.predict("run", test).probabilities[:, 1])
        peer = catboost.CatBoostClassifier(verbose=0, cat_features=inputs, allow_writing_files=False)
        peer_seconds = seconds(partial(peer.fit, known[inputs], known.target))
        theirs = roc_auc_score(test.target, peer.predict_proba(test[inputs])[:, 1])
        rows.append((name, f"{ours:.3f}", f"{elapsed:.0f}", f"{theirs:.3f}", f"{peer_seconds:.0f}"))
    print_table(("codes", "dlx's AUC", "seconds", "CatBoost's, told the codes", "seconds"), rows)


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
        means = {name: np.mean(runs, axis=0) for name, runs in found.items()}
        rows += [(f"{size:,}", name, f"{error:.1%}", f"{elapsed:.1f}") for name, (error, elapsed) in means.items()]
    print_table(("rows", "model", "test error", "seconds"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in sys.argv[1:] or ("codes", "text"):
            globals()[part]()
