"""From raw values to a network's inputs. A new transform is a file here, and a line in TRANSFORMS."""

from .categories import Categories
from .code_pairs import CodePairs
from .dates import Dates
from .images import Features, Images
from .numbers import Bins, Numbers
from .tags import Tags
from .target_statistics import TargetStatistics
from .texts import Texts
from .transform import Transform

# By the name that a saved model uses, in the order of their inputs.
TRANSFORMS: dict[str, type[Transform]] = {
    "numbers": Numbers,
    "bins": Bins,
    "dates": Dates,
    "categories": Categories,
    "target_statistics": TargetStatistics,
    "code_pairs": CodePairs,
    "tags": Tags,
    "texts": Texts,
    "images": Images,
    "features": Features,
}
