"""What a user of scikit-learn or JAX would run in place of a dlx command: python peer_commands.py NAME ARGUMENT..."""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd

EPOCHS = 20
GRID = {"l2": [0, 0.1, 1, 10], "keep_prob": [1, 0.9, 0.8], "learning_rate": [0.0003, 0.001, 0.003, 0.01]}


def pipeline(batch: int, epochs: int = EPOCHS):
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(
        StandardScaler(), MLPClassifier((64, 64), batch_size=batch, max_iter=epochs, n_iter_no_change=epochs)
    )


def letters(path: str):
    """Inputs, labels, and the rows of a 60/20/20 split's train and dev."""
    frame = pd.read_csv(path)
    y = pd.factorize(frame.pop("lettr"))[0]
    order = np.random.default_rng(0).permutation(len(y))
    return frame.to_numpy(np.float32), y, (order[:12_000], order[12_000:16_000])


def curve(path: str) -> None:
    from sklearn.model_selection import learning_curve

    x, y, split = letters(path)
    learning_curve(pipeline(32), x, y, train_sizes=np.linspace(0.1, 1, 5), cv=[split] * 5, n_jobs=2)


def grid(path: str, batch: str) -> None:
    from sklearn.model_selection import GridSearchCV

    x, y, split = letters(path)
    # It has no dropout, so three seeds stand in for the three keep_probs.
    values = {
        "alpha": [l2 * int(batch) / 12_000 for l2 in GRID["l2"]],
        "random_state": [0, 1, 2],
        "learning_rate_init": GRID["learning_rate"],
    }
    space = {f"mlpclassifier__{name}": own for name, own in values.items()}
    GridSearchCV(pipeline(int(batch)), space, cv=[split], n_jobs=2, refit=False).fit(x, y)


def grid_with_jax(path: str, batch: str) -> None:
    import jax
    from jax_peer import initial_state, logits, train_epoch

    x, y, (train, dev) = letters(path)
    x = (x - x[train].mean(0)) / x[train].std(0)
    l2, keep_prob, rate = np.array(list(itertools.product(*GRID.values())), np.float32).T
    states = jax.vmap(lambda key: initial_state((16, 64, 64, 26), key))(jax.random.split(jax.random.key(0), len(l2)))
    epoch = jax.jit(jax.vmap(train_epoch, (0, None, None, None, 0, 0, 0)), donate_argnums=0)
    for _ in range(EPOCHS):
        batches = np.random.permutation(len(train))[: len(train) // int(batch) * int(batch)].reshape(-1, int(batch))
        states = epoch(states, x[train], y[train], batches, rate, l2, keep_prob)
    print((jax.vmap(logits, (0, None))(states[0], x[dev]).argmax(-1) != y[dev]).mean(1).min())


def fit(path: str, saved: str) -> None:
    import joblib

    frame = pd.read_csv(path, nrows=20_000)
    y = frame.pop("y")
    joblib.dump(pipeline(128, 2).fit(frame.astype(np.float32), y), saved)


def predict(saved: str, path: str, output: str) -> None:
    import joblib

    model = joblib.load(saved)
    probabilities = model.predict_proba(pd.read_csv(path, usecols=model.feature_names_in_, dtype=np.float32))
    frame = pd.DataFrame(probabilities, columns=[f"probability_{name}" for name in model.classes_])
    frame.insert(0, "prediction", model.classes_[probabilities.argmax(1)])
    frame.to_csv(output, index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](*sys.argv[2:])
